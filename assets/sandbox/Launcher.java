package kferry.sandbox;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.utils.Time;

/**
 * Runs Kafka nodes in this JVM. Each input line is an id, an order and its arguments, with tabs between,
 * and is answered by "ID ok" or "ID failed WHY". The JVM ends when its input does.
 * What differs between Kafka 3.3 and 4.x is reached by reflection.
 */
public final class Launcher {
  private static final Map<String, KafkaRaftServer> RUNNING = new ConcurrentHashMap<>();

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split("\t");
      new Thread(() -> replies.println(words[0] + " " + obey(words))).start();
    }
    Runtime.getRuntime().halt(0);
  }

  private static String obey(String[] words) {
    try {
      switch (words[1]) {
        case "start" -> start(words[2], words[3]);
        case "stop" -> RUNNING.remove(words[2]).shutdown();
        case "rehearse" -> Rehearsal.run(words[2]);
        default -> throw new IllegalArgumentException(words[1]);
      }
      return "ok";
    } catch (Throwable error) {
      error.printStackTrace();
      while (error.getCause() != null) error = error.getCause();
      return "failed " + error.toString().replaceAll("\\s+", " ");
    }
  }

  private static void start(String file, String clusterId) throws Exception {
    var properties = new Properties();
    try (var stream = Files.newInputStream(Path.of(file))) {
      properties.load(stream);
    }
    KafkaConfig config = KafkaConfig.fromProps(properties, false);
    Path formatted = Path.of(file + ".formatted");
    if (!Files.exists(formatted)) {
      format("format", "--cluster-id=" + clusterId, "--config", file);
      Files.createFile(formatted);
    }
    Constructor<?> constructor = KafkaRaftServer.class.getConstructors()[0];
    // Early versions also take a prefix for thread names.
    Object[] arguments = {config, Time.SYSTEM, scala.Option.empty()};
    var server = (KafkaRaftServer) constructor.newInstance(Arrays.copyOf(arguments, constructor.getParameterCount()));
    server.startup();
    RUNNING.put(file, server);
  }

  private static synchronized void format(String... args) throws Exception {
    try {
      var silent = new PrintStream(OutputStream.nullOutputStream());
      var execute = kafka.tools.StorageTool.class.getMethod("execute", String[].class, PrintStream.class);
      if (!execute.invoke(null, args, silent).equals(0)) throw new IllegalStateException("Formatting failed.");
    } catch (NoSuchMethodException onlyMain) {
      formatThroughMain(args);
    }
  }

  /** Early versions have only main, which ends by exiting; that exit is turned into an exception. */
  private static void formatThroughMain(String[] args) throws Exception {
    Class<?> exit = Class.forName("org.apache.kafka.common.utils.Exit");
    Class<?> procedure = Class.forName(exit.getName() + "$Procedure");
    Object raise = Proxy.newProxyInstance(exit.getClassLoader(), new Class<?>[] {procedure}, (self, method, status) -> {
      throw new Exited((int) status[0]);
    });
    exit.getMethod("setExitProcedure", procedure).invoke(null, raise);
    try {
      kafka.tools.StorageTool.main(args);
    } catch (Exited exited) {
      if (exited.status != 0) throw new IllegalStateException("Formatting failed.");
    } finally {
      exit.getMethod("resetExitProcedure").invoke(null);
    }
  }

  private static final class Exited extends Error {
    final int status;

    Exited(int status) {
      this.status = status;
    }
  }
}
