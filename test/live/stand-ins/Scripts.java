package kferry.judge;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.utils.Exit;

/** Runs the main class of one of Kafka's scripts in this JVM, which spares starting one for each comparison. */
public final class Scripts {
  private static final class Exited extends Error {}

  /** One at a time, since the streams belong to the whole JVM. */
  public static synchronized Object run(Call call) throws Exception {
    var out = new ByteArrayOutputStream();
    var err = new ByteArrayOutputStream();
    var result = new AtomicReference<Map<String, Object>>();
    // A script may catch our error and exit again, so only what it had printed at the first exit counts.
    Exit.setExitProcedure((code, message) -> {
      result.compareAndSet(null, Call.object("code", code, "stdout", out.toString(), "stderr", err.toString()));
      throw new Exited();
    });
    PrintStream earlierOut = System.out;
    PrintStream earlierErr = System.err;
    System.setOut(new PrintStream(out, true));
    System.setErr(new PrintStream(err, true));
    int code = 0;
    try {
      String[] words = Call.list(call.get("words"), word -> word.asText()).toArray(String[]::new);
      Class.forName(call.text("main")).getMethod("main", String[].class).invoke(null, (Object) words);
    } catch (InvocationTargetException uncaught) {
      System.err.println(uncaught.getCause());
      code = 1;
    } finally {
      System.setOut(earlierOut);
      System.setErr(earlierErr);
      Exit.resetExitProcedure();
    }
    result.compareAndSet(null, Call.object("code", code, "stdout", out.toString(), "stderr", err.toString()));
    return result.get();
  }
}
