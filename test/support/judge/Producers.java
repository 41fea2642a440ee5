package kferry.judge;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.*;

/** Writes records that a test spells out. */
public final class Producers {
  private record Open(KafkaProducer<byte[], byte[]> producer) {}

  public static Object open(Call call) {
    // A long linger puts each send's records in as few batches as fit; the flush ends it.
    Map<String, Object> defaults = new HashMap<>(Map.of("linger.ms", 5000));
    boolean transactional = call.get("transactional").asBoolean();
    if (transactional) defaults.putAll(Map.of("transactional.id", UUID.randomUUID().toString(), "transaction.timeout.ms", 600_000));
    var producer = call.producer(defaults);
    if (transactional) producer.initTransactions();
    return call.keep(new Open(producer));
  }

  public static Object send(Call call) throws Exception {
    var producer = call.kept(Open.class).producer();
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    for (JsonNode record : call.get("records")) {
      sent.add(producer.send(Records.fromJson(call.text("topic"), record)));
      if (call.get("batchEach").asBoolean()) producer.flush();
    }
    producer.flush();
    List<Long> offsets = new ArrayList<>();
    for (var future : sent) offsets.add(future.get().offset());
    return offsets;
  }

  public static Object step(Call call) {
    var producer = call.kept(Open.class).producer();
    switch (call.text("step")) {
      case "begin" -> producer.beginTransaction();
      case "commit" -> producer.commitTransaction();
      case "abort" -> producer.abortTransaction();
      default -> producer.close();
    }
    return null;
  }
}
