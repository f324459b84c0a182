import java.lang.management.BufferPoolMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Makes work for the collector as it is told, one line at a time. */
public final class Garbage {
  private static final Object[] RING = new Object[8192];
  private static final List<Object> KEPT = new ArrayList<>();
  private static int next;
  private static volatile Object sink;
  private static volatile boolean spinning;

  public static void main(String[] args) throws Exception {
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      int number = words.length > 1 ? Integer.parseInt(words[1]) : 0;
      switch (words[0]) {
        case "churn":
          churn(number);
          break;
        case "time":
          Driver.report("median-pause", medianPauseNanos(number));
          break;
        case "humongous":
          for (int i = 0; i < number; i++) {
            sink = new byte[(2 << 20) - 1024];
          }
          break;
        case "overflow":
          overflow();
          break;
        case "crowd":
          for (Runtime jvm = Runtime.getRuntime();
              jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory() > 3 << 20;) {
            KEPT.add(new byte[4096]);
          }
          break;
        case "release":
          KEPT.clear();
          System.gc();
          break;
        case "direct":
          KEPT.add(ByteBuffer.allocateDirect(number << 20));
          break;
        case "stall":
          stall(number);
          break;
        case "beans":
          reportBeans();
          break;
        default:
          System.gc();
      }
    }
  }

  /** Allocates megabytes, of which one object in 32 lives for the next 32 MB. */
  private static void churn(int megabytes) {
    for (int i = 0; i < megabytes * 8192; i++) {
      sink = new byte[112];
      if (i % 32 == 0) {
        RING[next++ % RING.length] = sink;
      }
    }
  }

  /** As the application feels it: the allocation during which a weak reference was cleared. */
  private static long medianPauseNanos(int pauses) {
    long[] nanos = new long[pauses];
    for (int i = 0; i < pauses;) {
      // A canary that is promoted never dies, so each is trusted only briefly.
      WeakReference<Object> canary = new WeakReference<>(new Object());
      for (int turn = 0; turn < 1000; turn++) {
        long start = System.nanoTime();
        sink = new byte[16 << 10];
        RING[next++ % RING.length] = new byte[112];
        nanos[i] = System.nanoTime() - start;
        if (canary.get() == null) {
          i++;
          break;
        }
      }
    }
    Arrays.sort(nanos);
    return nanos[pauses / 2];
  }

  /** Keeps everything, until a young collection finds no room for it. */
  private static void overflow() {
    try {
      for (Object[] list = null;;) {
        list = new Object[] {list, new byte[1000]};
        sink = list;
      }
    } catch (OutOfMemoryError expected) {
      sink = null;
    }
  }

  /** Asks for a safepoint while a thread is in a loop that has no polls, for millions of turns. */
  private static void stall(int millions) throws InterruptedException {
    for (int i = 0; i < 20_000; i++) {
      spin(100);
    }
    spinning = false;
    Thread spinner = Driver.start("spinner", () -> {
      spinning = true;
      spin(millions * 1_000_000);
    });
    while (!spinning) {
      Thread.sleep(1);
    }
    Thread.sleep(50);
    Thread.getAllStackTraces();
    spinner.join();
  }

  private static void spin(int turns) {
    int value = next;
    for (int i = 0; i < turns; i++) {
      value = value * 31 + (value >>> 7);
    }
    next = value & 1;
  }

  private static void reportBeans() {
    long count = 0;
    for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      count += collector.getCollectionCount();
    }
    long metaspace = 0;
    long code = 0;
    for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
      metaspace += pool.getName().equals("Metaspace") ? pool.getUsage().getUsed() : 0;
      code += pool.getName().startsWith("Code") ? pool.getUsage().getUsed() : 0;
    }
    BufferPoolMXBean direct = null;
    for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
      direct = pool.getName().equals("direct") ? pool : direct;
    }
    Driver.report("collections", count);
    Driver.report("heap", ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
    Driver.report("metaspace", metaspace);
    Driver.report("code", code);
    Driver.report("direct", direct.getMemoryUsed());
  }
}
