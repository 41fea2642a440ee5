package kferry.judge;

import java.time.Duration;
import java.util.*;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Measures a mirror from outside. */
public final class Probes {
  private record Watch(KafkaConsumer<byte[], byte[]> consumer, List<TopicPartition> partitions) {}

  public static Object watch(Call call) throws Exception {
    var watch = new Watch(call.consumer(Map.of()), Topics.partitionsOf(call));
    // Assigned partitions keep their metadata, so each count is one small request to each leader.
    watch.consumer.assign(watch.partitions);
    return call.keep(watch);
  }

  public static Object count(Call call) {
    var watch = call.kept(Watch.class);
    return watch.consumer.endOffsets(watch.partitions).values().stream().mapToLong(Long::longValue).sum();
  }

  public static Object unwatch(Call call) {
    call.kept(Watch.class).consumer.close();
    return null;
  }

  /** Writes to the source at a steady rate, and gives percentiles of the milliseconds until the target shows each. */
  public static Object latency(Call call) throws Exception {
    var partitions = Topics.partitionsOf(call);
    var sentAt = new AtomicLongArray(call.get("count").asInt());
    double[] delays = new double[sentAt.length()];
    try (var consumer = call.consumer(Map.of())) {
      consumer.assign(partitions);
      consumer.endOffsets(partitions).forEach(consumer::seek);
      var writer = new FutureTask<Void>(() -> write(call, partitions.size(), sentAt), null);
      new Thread(writer).start();
      for (int seen = 0; seen < delays.length; ) {
        var records = consumer.poll(Duration.ofSeconds(60));
        long now = System.nanoTime();
        if (records.isEmpty()) throw new IllegalStateException("Only " + seen + " of " + delays.length + " records arrived.");
        for (var record : records) delays[seen++] = (now - sentAt.get((int) Numbered.numberOf(record.value()))) / 1e6;
      }
      writer.get();
    }
    Arrays.sort(delays);
    return Map.of("p50", delays[delays.length / 2], "p99", delays[(int) (delays.length * 0.99)]);
  }

  private static void write(Call call, int partitions, AtomicLongArray sentAt) {
    var source = new Call(call.get("source"), call.client());
    var values = new Numbered.Values(call.get("valueBytes").asInt(), 0);
    String topic = call.text("topic");
    double gapNanos = 1e9 / call.get("perSecond").asDouble();
    try (var producer = source.producer(Map.of())) {
      producer.partitionsFor(topic);
      long began = System.nanoTime() + Duration.ofMillis(200).toNanos();
      for (int number = 0; number < sentAt.length(); number++) {
        LockSupport.parkNanos(began + (long) (number * gapNanos) - System.nanoTime());
        byte[] value = values.of(number);
        sentAt.set(number, System.nanoTime());
        producer.send(new ProducerRecord<>(topic, number % partitions, null, value));
      }
    }
  }
}
