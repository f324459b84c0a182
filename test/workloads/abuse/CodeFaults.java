import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;

/** Takes code away from under the threads that wait in it. */
public final class CodeFaults {
  private static final MutableCallSite SITE =
      new MutableCallSite(MethodHandles.constant(int.class, 0));
  private static final MethodHandle INVOKER = SITE.dynamicInvoker();
  private static int plugins;

  /** Defined again and again under other names. It is a lock, an owner's frame and garbage. */
  public static final class Plugin0000000 implements Driver.Task {
    @Override
    public synchronized void run() {
      CodeFaults.rest();
    }
  }

  /** Watched and redefined. */
  public static final class Patient implements Driver.Task {
    private String version;

    @Override
    public void run() {
      if (note()) {
        version = "version-0";
      }
      rest();
    }

    boolean note() {
      return version == null;
    }
  }

  private CodeFaults() {}

  public static void rest() {
    Bustle.park();
    LockSupport.parkNanos(200_000);
  }

  private static String classFile(String name) throws IOException {
    try (InputStream in = CodeFaults.class.getResourceAsStream("CodeFaults$" + name + ".class")) {
      byte[] bytes = new byte[in.available()];
      new DataInputStream(in).readFully(bytes);
      return new String(bytes, StandardCharsets.ISO_8859_1);
    }
  }

  static void churnLoaders(int count) throws Exception {
    String template = classFile("Plugin0000000");
    for (int i = 1; i <= count; i++) {
      byte[] bytes = template.replace("Plugin0000000", String.format("Plugin%07d", ++plugins))
                         .getBytes(StandardCharsets.ISO_8859_1);
      Class<?> type = new ClassLoader() {
        final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
      }.defined;
      Driver.Task plugin = (Driver.Task) type.getConstructor().newInstance();
      Bustle.work = plugin;
      plugin.run();
      if (i % 50 == 0) {
        System.gc();
      }
    }
  }

  static void redefine(int times) throws Exception {
    String template = classFile("Patient");
    Bustle.work = new Patient();
    for (int i = 1; i <= times; i++) {
      // Every other time the code stays the same, which the JVM treats differently.
      String changed = template.replace("version-0", "version-" + i / 2 % 10);
      Abuse.redefine(Patient.class, changed.getBytes(StandardCharsets.ISO_8859_1));
      Thread.sleep(2);
      if (i % 20 == 0) {
        System.gc();
      }
    }
  }

  static void deoptimise(int times) throws Exception {
    Bustle.work = () -> descend(8, true);
    for (int i = 1; i <= times; i++) {
      for (int j = 0; j < 3000; j++) {
        descend(j % 9, j % 16 == 0);
      }
      // The callers have inlined the old target, so their frames are deoptimised where they stand.
      SITE.setTarget(MethodHandles.constant(int.class, i));
      Thread.sleep(2);
    }
  }

  private static int descend(int depth, boolean waits) {
    if (depth == 0 && waits) {
      Bustle.park();
    }
    try {
      return (int) INVOKER.invokeExact() + (depth == 0 ? 0 : descend(depth - 1, waits));
    } catch (Error e) {
      throw e;
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }
}
