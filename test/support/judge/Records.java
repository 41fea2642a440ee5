package kferry.judge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static kferry.judge.Call.object;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Records to and from JSON. Bytes are null, a string where they are UTF-8, or else {"base64": …}. */
public final class Records {
  public static ProducerRecord<byte[], byte[]> fromJson(String topic, JsonNode json) throws Exception {
    var record = new ProducerRecord<>(topic, json.path("partition").asInt(0), bytes(json.path("key")), bytes(json.path("value")));
    for (JsonNode header : json.path("headers")) record.headers().add(header.get(0).asText(), bytes(header.get(1)));
    if (json.has("timestamp")) {
      // The constructor refuses -1, which the wire format allows and other clients send.
      var timestamp = ProducerRecord.class.getDeclaredField("timestamp");
      timestamp.setAccessible(true);
      timestamp.set(record, json.get("timestamp").asLong());
    }
    return record;
  }

  public static Object toJson(ConsumerRecord<byte[], byte[]> record) {
    List<Object> headers = new ArrayList<>();
    for (var header : record.headers()) headers.add(Arrays.asList(header.key(), json(header.value())));
    return object(
        "partition", record.partition(), "offset", record.offset(), "timestamp", record.timestamp(),
        "timestampType", record.timestampType().name, "key", json(record.key()), "value", json(record.value()),
        "headers", headers);
  }

  private static byte[] bytes(JsonNode json) {
    if (json.isTextual()) return json.asText().getBytes(UTF_8);
    return json.has("base64") ? Base64.getDecoder().decode(json.get("base64").asText()) : null;
  }

  private static Object json(byte[] bytes) {
    if (bytes == null) return null;
    String text = new String(bytes, UTF_8);
    return Arrays.equals(text.getBytes(UTF_8), bytes) ? text : Map.of("base64", Base64.getEncoder().encodeToString(bytes));
  }
}
