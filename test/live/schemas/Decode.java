import io.apicurio.registry.serde.avro.AvroKafkaDeserializer;
import java.util.HexFormat;
import java.util.Map;

/** Prints what Apicurio's own deserializer makes of values in Confluent's framing. Arguments: the registry, then each in hex. */
public class Decode {
  public static void main(String[] args) {
    try (var deserializer = new AvroKafkaDeserializer<Object>()) {
      deserializer.configure(Map.of(
          "apicurio.registry.url", args[0] + "/apis/registry/v2",
          "apicurio.registry.as-confluent", true,
          "apicurio.registry.use-id", "contentId",
          "apicurio.registry.headers.enabled", false), false);
      for (int i = 1; i < args.length; i++) System.out.println(deserializer.deserialize("topic", HexFormat.of().parseHex(args[i])));
    }
  }
}
