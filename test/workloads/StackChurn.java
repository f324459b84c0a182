import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Waits on many stacks while the code under them changes. The first argument is the number of
 * waits; "deoptimise" and "unload" after it choose what changes.
 */
public final class StackChurn {
  private static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class));
  private static final MethodHandle INVOKER = SITE.dynamicInvoker();
  private static final Object MONITOR = new Object();
  private static final AtomicLong LEFT = new AtomicLong();
  private static Object blocker;
  private static boolean deoptimise;

  /** Loaded again and again under other names of the same length, so that addresses recur. */
  public static final class Plugin000000 implements Runnable {
    @Override
    public void run() {
      StackChurn.fromPlugin();
    }
  }

  private static final class PluginLoader extends ClassLoader {
    Runnable load(byte[] template, int number) throws ReflectiveOperationException {
      String text = new String(template, StandardCharsets.ISO_8859_1);
      String name = String.format("Plugin%06d", number);
      byte[] bytes = text.replace("Plugin000000", name).getBytes(StandardCharsets.ISO_8859_1);
      return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
    }
  }

  public static void main(String[] args) throws Exception {
    LEFT.set(Long.parseLong(args[0]));
    deoptimise = args.length > 1 && args[1].equals("deoptimise");
    blocker = Driver.lockBlocker();
    SITE.setTarget(MethodHandles.constant(int.class, 0));
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      Random random = new Random(i);
      threads.add(Driver.start("churn-" + i, () -> {
        while (LEFT.get() > 0) {
          left(6 + random.nextInt(3), random.nextInt());
        }
      }));
    }
    if (args.length > 1 && args[1].equals("unload")) {
      Driver.report("plugins", unloadPlugins());
    }
    for (Thread thread : threads) {
      thread.join();
    }
    Driver.pause("done");
  }

  private static int unloadPlugins() throws IOException, ReflectiveOperationException {
    byte[] template;
    try (InputStream in = StackChurn.class.getResourceAsStream("StackChurn$Plugin000000.class")) {
      template = new byte[in.available()];
      new DataInputStream(in).readFully(template);
    }
    int plugins = 0;
    while (LEFT.get() > 0 || plugins < 20) {
      callPlugin(new PluginLoader().load(template, ++plugins));
      System.gc();
    }
    return plugins;
  }

  private static void callPlugin(Runnable plugin) {
    for (int i = 0; i < 1000; i++) {
      plugin.run();
    }
  }

  public static void fromPlugin() {
    LEFT.decrementAndGet();
    Driver.parkBriefly(blocker);
  }

  private static int left(int depth, int path) throws Exception {
    if (depth == 0) {
      return bottom();
    }
    return constant()
        + ((path & 1) == 0 ? left(depth - 1, path >> 1) : right(depth - 1, path >> 1));
  }

  private static int right(int depth, int path) throws Exception {
    if (depth == 3 && (path & 0x700) == 0) {
      // Through the JVM and back on JDK 8 to 17, and through method handles later.
      return (Integer) StackChurn.class.getDeclaredMethod("left", int.class, int.class)
          .invoke(null, 2, path);
    }
    return depth == 0 ? bottom() : left(depth - 1, path >> 1) + constant();
  }

  private static int constant() {
    try {
      return (int) INVOKER.invokeExact();
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  private static int bottom() {
    long left = LEFT.decrementAndGet();
    if (deoptimise && left % 20_000 == 0) {
      // The callers have inlined the old target, so their frames are deoptimised where they stand.
      SITE.setTarget(MethodHandles.constant(int.class, (int) left));
    }
    if (left % 16 != 0) {
      Driver.parkBriefly(blocker);
      return 0;
    }
    synchronized (MONITOR) {
      Driver.parkBriefly(blocker);
      Thread.yield();
    }
    return 1;
  }
}
