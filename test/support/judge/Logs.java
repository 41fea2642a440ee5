package kferry.judge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.*;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Reads partitions from "from" (or their start) up to "to" (or where they end now). */
public final class Logs {
  private static final long STALL_NANOS = Duration.ofSeconds(60).toNanos();

  public static Object records(Call call) throws Exception {
    Map<Integer, List<Object>> found = new TreeMap<>();
    read(call, Topics.partitionsOf(call), record ->
        found.computeIfAbsent(record.partition(), none -> new ArrayList<>()).add(Records.toJson(record)));
    return found.values().stream().flatMap(List::stream).toList();
  }

  public static Object numbers(Call call) throws Exception {
    var partitions = Topics.partitionsOf(call);
    Map<Integer, Map<String, List<Long>>> found = new TreeMap<>();
    for (var at : partitions) found.put(at.partition(), Map.of("offsets", new ArrayList<>(), "numbers", new ArrayList<>()));
    read(call, partitions, record -> {
      found.get(record.partition()).get("offsets").add(record.offset());
      found.get(record.partition()).get("numbers").add(Numbered.numberOf(record.value()));
    });
    return found.values();
  }

  public static Object digests(Call call) throws Exception {
    var partitions = Topics.partitionsOf(call);
    Map<Integer, Digest> found = new TreeMap<>();
    for (var at : partitions) found.put(at.partition(), new Digest());
    read(call, partitions, record -> found.get(record.partition()).add(record));
    return found.values().stream().map(digest -> Call.object("count", digest.count, "checksum", digest.sum.getValue())).toList();
  }

  public static void read(Call call, List<TopicPartition> partitions, Consumer<ConsumerRecord<byte[], byte[]>> visit) {
    try (var consumer = call.consumer(Map.of("receive.buffer.bytes", -1))) {
      Map<TopicPartition, Long> ends = new HashMap<>(consumer.endOffsets(partitions));
      ends.replaceAll((at, end) -> Math.min(end, call.get("to").asLong(end)));
      consumer.assign(partitions);
      consumer.beginningOffsets(partitions).forEach((at, start) -> consumer.seek(at, Math.max(start, call.get("from").asLong(0))));
      for (long progressed = System.nanoTime(); ; ) {
        ends.keySet().removeIf(at -> consumer.position(at) >= ends.get(at));
        if (ends.isEmpty()) return;
        if (System.nanoTime() - progressed > STALL_NANOS) throw new IllegalStateException("Reading stalled before " + ends);
        var records = consumer.poll(Duration.ofMillis(100));
        for (var at : records.partitions()) {
          long end = ends.getOrDefault(at, 0L);
          if (end > 0) progressed = System.nanoTime();
          for (var record : records.records(at)) if (record.offset() < end) visit.accept(record);
        }
      }
    }
  }

  /** Covers order, timestamps, keys, values and headers, but not offsets. */
  private static final class Digest {
    final CRC32C sum = new CRC32C();
    final ByteBuffer scratch = ByteBuffer.allocate(8);
    long count;

    void add(ConsumerRecord<byte[], byte[]> record) {
      count++;
      add(record.timestamp());
      add(record.key());
      add(record.value());
      for (var header : record.headers()) {
        add(header.key().getBytes(UTF_8));
        add(header.value());
      }
    }

    void add(byte[] bytes) {
      add(bytes == null ? -1 : bytes.length);
      if (bytes != null) sum.update(bytes);
    }

    void add(long number) {
      sum.update(scratch.putLong(0, number).array());
    }
  }
}
