import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/**
 * Leaks memory as it is told, in lines of a kind and a number of megabytes. The argument is the
 * library with its native methods.
 */
public final class Leaks {
  private static final int MEGABYTE = 1 << 20;
  private static final List<Object> KEPT = new ArrayList<>();
  private static volatile Object garbage;

  /** What the heap leak consists of. */
  private static final class Order {
    final long[] lines = new long[4000];
  }

  private static final class Loader extends ClassLoader {
    Class<?> define(byte[] bytes) {
      return defineClass(null, bytes, 0, bytes.length);
    }
  }

  private static native void leakBlocks(int megabytes);

  private static native void churnBlocks(int megabytes);

  private static native void fragment(int megabytes);

  private static native void crumble(int megabytes);

  private static native void mapPages(int megabytes);

  private static native void leakInChild(int megabytes);

  private static native void touchStack(int bytes);

  public static void main(String[] args) throws Exception {
    System.load(args[0]);
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      int amount = Integer.parseInt(words[1]);
      if (words.length == 2) {
        leak(words[0], amount);
        continue;
      }
      // "KIND N steadily" leaks N megabytes a second, by the clock however slow the machine is.
      Driver.start("leak", () -> {
        long start = System.nanoTime();
        for (long done = 0; done < 1000; done++) {
          LockSupport.parkNanos(start + done * 1_000_000_000 / amount - System.nanoTime());
          leak(words[0], 1);
        }
      });
    }
  }

  private static void leak(String kind, int megabytes) throws Exception {
    switch (kind) {
      case "heap":
        keepOrders(megabytes);
        break;
      case "garbage":
        makeGarbage(megabytes);
        break;
      case "direct":
        for (int i = 0; i < megabytes; i++) {
          keep(ByteBuffer.allocateDirect(MEGABYTE));
        }
        break;
      case "threads":
        startThreads(megabytes);
        break;
      case "loaders":
        loadClasses(megabytes);
        break;
      case "malloc":
        callLibrary(megabytes);
        break;
      case "churn":
        churnBlocks(megabytes);
        break;
      case "fragment":
        fragment(megabytes);
        break;
      case "crumbs":
        crumble(megabytes);
        break;
      case "fork":
        leakInChild(megabytes);
        break;
      case "mmap":
        mapPages(megabytes);
        break;
      case "inflaters":
        forgetToEnd(megabytes);
        break;
      case "release":
        KEPT.clear();
        break;
      case "crowd":
        crowdHeap(megabytes);
        break;
      case "stuff":
        stuffHeap(megabytes);
        break;
      case "used":
        Driver.report(
            "used", Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
        break;
      case "collections":
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
          if (collector.getName().matches(".*(Old|MarkSweep).*")) {
            Driver.report("full", collector.getCollectionCount());
          }
        }
        break;
      default:
        System.gc();
    }
  }

  private static synchronized void keep(Object object) {
    KEPT.add(object);
  }

  private static void keepOrders(int megabytes) {
    for (long i = 0; i < (long) megabytes * MEGABYTE / 32_032; i++) {
      keep(new Order());
    }
  }

  private static void makeGarbage(int megabytes) {
    for (int i = 0; i < megabytes * 1024; i++) {
      garbage = new byte[1008];
    }
  }

  private static void callLibrary(int megabytes) {
    leakBlocks(megabytes);
  }

  /** Fills the heap with live objects until so many kilobytes are free. */
  private static void crowdHeap(int kilobytes) {
    for (Runtime jvm = Runtime.getRuntime();
        jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory() > kilobytes * 1024L;) {
      keep(new byte[4 << 10]);
    }
  }

  /** The same by the pools' own figures, where the survivor spaces take no new objects. */
  private static void stuffHeap(int kilobytes) {
    List<MemoryPoolMXBean> pools = ManagementFactory.getMemoryPoolMXBeans();
    pools.removeIf(pool -> !pool.getName().matches(".*(Eden|Old).*"));
    for (long free = Long.MAX_VALUE; free > kilobytes * 1024L;) {
      keep(new byte[16 << 10]);
      free = 0;
      for (MemoryPoolMXBean pool : pools) {
        free += pool.getUsage().getMax() - pool.getUsage().getUsed();
      }
      // Survivors must find room in the others too.
      if (free < 8 << 20 && KEPT.size() % 64 == 0) {
        System.gc();
      }
    }
  }

  private static void startThreads(int count) throws InterruptedException {
    Semaphore touched = new Semaphore(0);
    for (int i = 0; i < count; i++) {
      Driver.start("leaked", () -> {
        touchStack(MEGABYTE);
        touched.release();
        Thread.sleep(Long.MAX_VALUE);
      });
    }
    touched.acquire(count);
  }

  /** Each holds zlib's state and its 32 KB window, which it allocates within a critical region. */
  private static void forgetToEnd(int megabytes) throws DataFormatException {
    byte[] packed = new byte[4096];
    Deflater deflater = new Deflater();
    deflater.setInput(new byte[65536]);
    deflater.finish();
    deflater.deflate(packed);
    deflater.end();
    for (int i = 0; i < megabytes * 1024 / 39; i++) {
      Inflater inflater = new Inflater();
      inflater.setInput(packed);
      inflater.inflate(new byte[16]);
      keep(inflater);
    }
  }

  private static long residentBytes() throws IOException {
    return Long.parseLong(Files.readAllLines(Paths.get("/proc/self/statm")).get(0).split(" ")[1])
        * 4096;
  }

  /** What a class takes differs from JDK to JDK, so the kernel says when it is enough. */
  private static void loadClasses(int megabytes) throws IOException {
    byte[] bytes = largeClass();
    for (long enough = residentBytes() + (long) megabytes * MEGABYTE; residentBytes() < enough;) {
      for (int i = 0; i < 8; i++) {
        keep(new Loader().define(bytes));
      }
    }
  }

  /** A class file with sixty methods, each of 5,000 instructions that do nothing. */
  private static byte[] largeClass() throws IOException {
    int methods = 60;
    int length = 5000;
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(0xcafebabe);
    out.writeInt(52);
    out.writeShort(7 + methods);
    List<String> texts =
        new ArrayList<>(Arrays.asList("Plugin", "java/lang/Object", "()V", "Code"));
    for (int i = 0; i < methods; i++) {
      texts.add("method" + i);
    }
    // Constants 1 and 2 are the classes that texts 3 and 4 name.
    out.write(new byte[] {7, 0, 3, 7, 0, 4});
    for (String text : texts) {
      out.writeByte(1);
      out.writeUTF(text);
    }
    writeShorts(out, 0x21, 1, 2, 0, 0, methods);
    for (int i = 0; i < methods; i++) {
      writeShorts(out, 0x9, 7 + i, 5, 1, 6, 0, 12 + length, 0, 0, 0, length);
      out.write(new byte[length - 1]);
      out.writeByte(0xb1);
      writeShorts(out, 0, 0);
    }
    writeShorts(out, 0);
    return bytes.toByteArray();
  }

  private static void writeShorts(DataOutputStream out, int... values) throws IOException {
    for (int value : values) {
      out.writeShort(value);
    }
  }
}
