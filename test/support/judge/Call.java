package kferry.judge;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** One request: its arguments, and clients for the cluster that it is about. */
public record Call(JsonNode args, JsonNode client) {
  private static final Map<Map<String, Object>, Admin> ADMINS = new ConcurrentHashMap<>();
  private static final Map<String, Object> KEPT = new ConcurrentHashMap<>();

  /** A missing argument is a node too, so {@code get("x").asInt(1)} gives a default. */
  public JsonNode get(String name) {
    return args.path(name);
  }

  public String text(String name) {
    return get(name).textValue();
  }

  /** Shared between calls: do not close it. */
  public Admin admin() {
    return ADMINS.computeIfAbsent(properties(Map.of()), Admin::create);
  }

  public KafkaProducer<byte[], byte[]> producer(Map<String, Object> defaults) {
    return new KafkaProducer<>(properties(defaults), new ByteArraySerializer(), new ByteArraySerializer());
  }

  public KafkaConsumer<byte[], byte[]> consumer(Map<String, Object> defaults) {
    Map<String, Object> all = new HashMap<>(defaults);
    all.put("isolation.level", get("isolation").asText("read_uncommitted"));
    all.put("allow.auto.create.topics", false);
    all.put("enable.auto.commit", false);
    all.put("auto.offset.reset", "earliest");
    // Closing waits for the fetch in flight.
    all.put("fetch.max.wait.ms", 100);
    all.put("max.poll.records", 10_000);
    return new KafkaConsumer<>(properties(all), new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  /** The defaults, then the judge's own client properties, then those of this call. */
  public Map<String, Object> properties(Map<String, Object> defaults) {
    Map<String, Object> all = new HashMap<>(Map.of("enable.metrics.push", false, "metric.reporters", ""));
    all.put("retry.backoff.ms", 25);
    all.putAll(defaults);
    all.putAll(strings(client));
    all.putAll(strings(get("properties")));
    return all;
  }

  /** Keeps an object between calls. A later call passes the returned name as "handle". */
  public String keep(Object value) {
    String handle = UUID.randomUUID().toString();
    KEPT.put(handle, value);
    return handle;
  }

  public <T> T kept(Class<T> type) {
    return type.cast(KEPT.get(text("handle")));
  }

  public static Map<String, String> strings(JsonNode object) {
    Map<String, String> map = new HashMap<>();
    object.fieldNames().forEachRemaining(name -> map.put(name, object.get(name).asText(null)));
    return map;
  }

  public static <T> List<T> list(JsonNode array, Function<JsonNode, T> convert) {
    List<T> list = new ArrayList<>();
    for (JsonNode item : array) list.add(convert.apply(item));
    return list;
  }

  /** A JSON object from names and values in turn. Values may be null. */
  public static Map<String, Object> object(Object... pairs) {
    Map<String, Object> map = new HashMap<>();
    for (int i = 0; i < pairs.length; i += 2) map.put((String) pairs[i], pairs[i + 1]);
    return map;
  }
}
