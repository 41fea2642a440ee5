package kferry.judge;

import java.time.Duration;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** A plain consumer, which does nothing with what it reads. */
public final class Reading {
  public static Object count(Call call) {
    try (var consumer = call.consumer(Map.of())) {
      var topic = call.text("topic");
      var partitions = consumer.partitionsFor(topic).stream().map(each -> new TopicPartition(topic, each.partition())).toList();
      consumer.assign(partitions);
      var ends = consumer.endOffsets(partitions);
      long count = 0;
      while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
        count += consumer.poll(Duration.ofMillis(100)).count();
      }
      return count;
    }
  }
}
