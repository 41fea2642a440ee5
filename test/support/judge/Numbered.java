package kferry.judge;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;

/** Writes numbered records in the background. Each value is JSON that starts {"n":NUMBER, and compresses as events do. */
public final class Numbered {
  private static final byte[] PREFIX = "{\"n\":".getBytes(US_ASCII);
  private static final String[] FIELDS =
      "user order status region amount currency device session product warehouse channel referrer".split(" ");
  private static final String[] WORDS =
      "pending shipped returned europe america mobile desktop search checkout payment standard express".split(" ");

  private final Call call;
  private final long first;
  private final Values values;
  private final Queue<Long> failed = new ConcurrentLinkedQueue<>();
  private final List<Long> aborted = new ArrayList<>();
  private final AtomicLong acked = new AtomicLong();
  private final FutureTask<Object> task = new FutureTask<>(this::run);
  private volatile boolean stopping;
  private volatile String firstError;

  private Numbered(Call call) {
    this.call = call;
    first = call.get("first").asLong(0);
    values = new Values(call.get("valueBytes").asInt(100), first);
  }

  public static Object start(Call call) {
    var numbered = new Numbered(call);
    new Thread(numbered.task).start();
    return call.keep(numbered);
  }

  public static Object acked(Call call) throws Exception {
    var numbered = call.kept(Numbered.class);
    if (numbered.task.isDone()) numbered.task.get();
    return numbered.acked.get();
  }

  public static Object finish(Call call) throws Exception {
    var numbered = call.kept(Numbered.class);
    if (call.get("now").asBoolean()) numbered.stopping = true;
    return numbered.task.get();
  }

  /** The number in a value, or -1 if it has none. */
  public static long numberOf(byte[] value) {
    if (value == null || Arrays.mismatch(value, PREFIX) != PREFIX.length) return -1;
    long number = 0;
    for (int i = PREFIX.length; i < value.length && value[i] != ','; i++) number = number * 10 + value[i] - '0';
    return number;
  }

  private Object run() throws Exception {
    List<Integer> partitions = call.get("partitions").isArray()
        ? Call.list(call.get("partitions"), JsonNode::asInt)
        : Topics.partitionsOf(call).stream().map(TopicPartition::partition).toList();
    long count = call.get("count").asLong(Long.MAX_VALUE);
    int perTransaction = call.get("perTransaction").asInt(0);
    double perSecond = call.get("perSecond").asDouble(Double.POSITIVE_INFINITY);
    var flushAfter = new ArrayDeque<>(Call.list(call.get("flushAfter"), JsonNode::asInt));
    long sent = 0;
    long flushed = 0;
    try (var producer = call.producer(perTransaction > 0 ? Map.of("transactional.id", UUID.randomUUID().toString()) : Map.of())) {
      if (perTransaction > 0) producer.initTransactions();
      for (long began = System.nanoTime(); sent < count && !stopping; ) {
        LockSupport.parkNanos(began + (long) (sent * 1e9 / perSecond) - System.nanoTime());
        long size = Math.min(Math.max(1, perTransaction), count - sent);
        if (perTransaction > 0) transact(producer, partitions, sent, size, sent / perTransaction);
        else send(producer, partitions, sent, acked);
        sent += size;
        if (!flushAfter.isEmpty() && sent - flushed >= flushAfter.peek()) {
          producer.flush();
          flushed = sent;
          flushAfter.add(flushAfter.remove());
        }
      }
    }
    return Call.object("first", first, "sent", sent, "failed", new TreeSet<>(failed), "aborted", aborted, "firstError", firstError);
  }

  private void transact(Producer<byte[], byte[]> producer, List<Integer> partitions, long from, long size, long index) {
    int abortEvery = call.get("abortEvery").asInt(0);
    var written = new AtomicLong();
    producer.beginTransaction();
    for (long i = from; i < from + size; i++) send(producer, partitions, i, written);
    if (abortEvery > 0 && (index + 1) % abortEvery == 0) {
      // Without the flush, an abort drops the records before they reach the log.
      producer.flush();
      producer.abortTransaction();
      for (long i = from; i < from + size; i++) aborted.add(first + i);
    } else {
      producer.commitTransaction();
      acked.addAndGet(written.get());
    }
  }

  private void send(Producer<byte[], byte[]> producer, List<Integer> partitions, long index, AtomicLong written) {
    long number = first + index;
    int partition = partitions.get((int) (index % partitions.size()));
    String name = keyOf(index, partitions.size());
    byte[] key = name == null ? null : name.getBytes(US_ASCII);
    Long timestamp = call.get("ageMs").isNumber() ? System.currentTimeMillis() - call.get("ageMs").asLong() : null;
    producer.send(new ProducerRecord<>(call.text("topic"), partition, timestamp, key, values.of(number)), (done, error) -> {
      if (error == null) written.incrementAndGet();
      else if (failed.add(number) && firstError == null) firstError = error.toString();
    });
  }

  private String keyOf(long index, int partitions) {
    int supersedeEvery = call.get("supersedeEvery").asInt(0);
    if (supersedeEvery > 0) return "k" + (first + index + (index / partitions % supersedeEvery == 0 ? partitions : 0));
    return call.get("keys").isNumber() ? "k" + (first + index) % call.get("keys").asLong() : null;
  }

  /** Makes values of one size. */
  public static final class Values {
    private final int size;
    private final byte[][] bodies;
    private final Random random;

    public Values(int size, long seed) {
      this.size = size;
      // Enough that no body repeats within a codec's window.
      bodies = new byte[(8 << 20) / Math.max(100, size) | 1][];
      random = new Random(seed);
    }

    public byte[] of(long number) {
      int slot = (int) (number % bodies.length);
      if (bodies[slot] == null) bodies[slot] = body();
      byte[] head = ("{\"n\":" + number + ",\"text\":\"").getBytes(US_ASCII);
      byte[] value = Arrays.copyOf(head, Math.max(size, head.length + 2));
      System.arraycopy(bodies[slot], 0, value, head.length, value.length - head.length - 2);
      value[value.length - 2] = '"';
      value[value.length - 1] = '}';
      return value;
    }

    private byte[] body() {
      var text = new StringBuilder();
      for (int field = 0; text.length() < size; field++) {
        text.append(FIELDS[field % FIELDS.length]).append('=');
        switch (field % 3) {
          case 0 -> text.append(Integer.toHexString(random.nextInt()));
          case 1 -> text.append(random.nextInt(10_000));
          default -> text.append(WORDS[random.nextInt(WORDS.length)]);
        }
        text.append(", ");
      }
      return text.toString().getBytes(US_ASCII);
    }
  }
}
