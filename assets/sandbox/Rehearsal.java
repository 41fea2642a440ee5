package kferry.sandbox;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Uses a cluster as people do, so that the classes which that takes, on both sides, get loaded. */
final class Rehearsal {
  private static final String TOPIC = "rehearsal";

  static void run(String bootstrap) throws Exception {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", bootstrap))) {
      admin.createTopics(List.of(new NewTopic(TOPIC, 1, (short) 2))).all().get();
      produce(bootstrap);
      consume(bootstrap);
      admin.describeTopics(List.of(TOPIC)).allTopicNames().get();
      admin.describeConfigs(List.of(new ConfigResource(ConfigResource.Type.TOPIC, TOPIC))).all().get();
      admin.describeLogDirs(List.of(1)).allDescriptions().get();
      admin.listOffsets(Map.of(new TopicPartition(TOPIC, 0), OffsetSpec.latest())).all().get();
      admin.listPartitionReassignments().reassignments().get();
      admin.deleteTopics(List.of(TOPIC)).all().get();
    }
  }

  private static void produce(String bootstrap) {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "transactional.id", TOPIC);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(new ProducerRecord<>(TOPIC, "key", "value"));
      producer.commitTransaction();
    }
  }

  private static void consume(String bootstrap) {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "group.id", TOPIC, "auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(TOPIC));
      consumer.poll(Duration.ofSeconds(30));
      consumer.commitSync();
    }
  }
}
