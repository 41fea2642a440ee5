package kferry.judge;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;

/**
 * Answers JSON lines, each on its own thread, until its input ends. A request's "op" is CLASS.METHOD, naming
 * a {@code public static Object method(Call call)} in this package; what that returns goes back as JSON.
 */
public final class Judge {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<JsonNode, ClassLoader> LOADERS = new ConcurrentHashMap<>();

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    var threads = Executors.newCachedThreadPool();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      threads.submit(() -> {
        byte[] reply = answer(request);
        synchronized (replies) {
          replies.write(reply);
          replies.println();
        }
        return null;
      });
    }
    Runtime.getRuntime().halt(0);
  }

  private static byte[] answer(JsonNode request) throws Exception {
    Map<String, Object> reply = new HashMap<>(Map.of("id", request.get("id").asInt()));
    try {
      String[] op = request.get("op").asText().split("\\.");
      ClassLoader loader = LOADERS.computeIfAbsent(request.get("jars"), Judge::loaderOf);
      Thread.currentThread().setContextClassLoader(loader);
      var method = loader.loadClass("kferry.judge." + op[0]).getMethod(op[1], Call.class);
      reply.put("result", method.invoke(null, new Call(request.get("args"), request.get("client"))));
      return JSON.writeValueAsBytes(reply);
    } catch (Throwable error) {
      error.printStackTrace();
      while (error.getCause() != null) error = error.getCause();
      reply.remove("result");
      reply.put("error", error.getClass().getSimpleName() + ": " + error.getMessage());
      return JSON.writeValueAsBytes(reply);
    }
  }

  private static ClassLoader loaderOf(JsonNode jars) {
    List<URL> urls = new ArrayList<>();
    try {
      for (JsonNode jar : jars) urls.add(Path.of(jar.asText()).toUri().toURL());
    } catch (java.net.MalformedURLException error) {
      throw new IllegalArgumentException(error);
    }
    return new URLClassLoader(urls.toArray(URL[]::new), Judge.class.getClassLoader());
  }
}
