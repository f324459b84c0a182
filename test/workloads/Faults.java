import java.io.DataInputStream;
import java.io.IOException;
import java.net.URLConnection;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** Plants the one fault that it is told to, or behaves well, until its input ends. */
public final class Faults {
  private static final List<Object> KEPT = new ArrayList<>();
  private static final Object FIRST = new Object();
  private static final Object SECOND = new Object();
  private static final BlockingQueue<Object> POOL = new ArrayBlockingQueue<>(1);
  private static volatile Object sink;
  private static volatile int number;

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "deadlock":
        repeat(1, 0, () -> lockBoth(FIRST, SECOND));
        repeat(1, 0, () -> lockBoth(SECOND, FIRST));
        break;
      case "hot-lock":
        repeat(6, 1, Faults::writeUnderLock);
        break;
      case "kept-lock":
        Driver.await(Driver.start("keeper", () -> sleepHolding(FIRST)), Thread.State.TIMED_WAITING);
        for (int i = 0; i < 6; i++) {
          Driver.await(Driver.start("worker-" + i, Faults::writeUnderLock), Thread.State.BLOCKED);
        }
        break;
      case "starved-pool":
        POOL.add(FIRST);
        repeat(6, 5, () -> release(getConnection()));
        break;
      case "drained-pool":
        repeat(6, 0, Faults::getConnection);
        break;
      case "pinned":
        for (int i = 0; i < 4; i++) {
          Object own = new Object();
          Driver.startVirtual("pinned-" + i, () -> sleepHolding(own));
        }
        break;
      case "live-heap":
        keepNodes(1_500_000);
        repeat(1, 0, () -> sink = new byte[4096]);
        break;
      case "outrun":
        keepNodes(1_000_000);
        repeat(2, 0, () -> sink = new byte[4096]);
        break;
      case "medium-lived":
        Object[] ring = new Object[6000];
        repeat(1, 0, () -> ring[number++ % ring.length] = new byte[4096]);
        break;
      case "burst":
        repeat(1, 100, Faults::fillHeap);
        break;
      case "humongous":
        repeat(1, 2, () -> sink = new byte[4 << 20]);
        break;
      case "deep-stack":
        Thread deep = new Thread(null, () -> descend(300_000), "deep", 256 << 20);
        deep.setDaemon(true);
        deep.start();
        repeat(1, 0, () -> sink = new byte[4096]);
        break;
      case "counted-loop":
        repeat(1, 0, () -> spin(number++ < 20_000 ? 100 : 200_000_000));
        repeat(1, 100, Thread::getAllStackTraces);
        break;
      case "busy":
        repeat(1, 0, () -> spin(1000));
        break;
      case "heap-leak":
        repeat(1, 20, () -> leak(new byte[100 << 10]));
        break;
      case "direct-leak":
        repeat(1, 100, () -> KEPT.add(ByteBuffer.allocateDirect(1 << 20)));
        break;
      case "native-leak":
        repeat(1, 15, () -> KEPT.add(usedDeflater()));
        break;
      case "class-leak":
        byte[] bytes = ownClassFile();
        repeat(1, 100, () -> defineAgain(bytes, 120));
        break;
      case "thread-leak":
        repeat(1, 20, () -> Driver.start("forgotten", () -> Thread.sleep(Long.MAX_VALUE)));
        break;
      case "steady-service":
        serve();
        break;
      case "steady-garbage":
        repeat(1, 5, () -> sink = new byte[64 << 10]);
        break;
      default:
    }
    Driver.pause("running");
  }

  private static void repeat(int threads, long restMillis, Driver.Task task) {
    for (int i = 0; i < threads; i++) {
      Driver.start("worker-" + i, () -> work(restMillis, task));
    }
  }

  private static void work(long restMillis, Driver.Task task) throws Exception {
    try {
      while (true) {
        task.run();
        if (restMillis > 0) {
          Thread.sleep(restMillis);
        }
      }
    } finally {
      // So that there is room to report an OutOfMemoryError, and to halt.
      KEPT.clear();
    }
  }

  private static void lockBoth(Object outer, Object inner) throws InterruptedException {
    synchronized (outer) {
      Thread.sleep(10);
      synchronized (inner) {
        number++;
      }
    }
  }

  private static void writeUnderLock() {
    synchronized (FIRST) {
      LockSupport.parkNanos(20_000_000);
    }
  }

  private static Object getConnection() throws InterruptedException {
    return POOL.take();
  }

  private static void release(Object connection) throws InterruptedException {
    Thread.sleep(30);
    POOL.add(connection);
  }

  private static void sleepHolding(Object monitor) throws InterruptedException {
    synchronized (monitor) {
      while (true) {
        Thread.sleep(50);
      }
    }
  }

  private static void keepNodes(int count) {
    for (int i = 0; i < count; i++) {
      KEPT.add(new Object[1]);
    }
  }

  private static void fillHeap() {
    Object[] all = new Object[(int) (Runtime.getRuntime().maxMemory() * 0.8 / 4096)];
    for (int i = 0; i < all.length; i++) {
      all[i] = new byte[4080];
    }
  }

  private static void descend(int depth) {
    while (depth == 0) {
      LockSupport.park();
    }
    descend(depth - 1);
  }

  private static void spin(int turns) {
    int value = number;
    for (int i = 0; i < turns; i++) {
      value = value * 31 + (value >>> 7);
    }
    sink = value;
  }

  private static void leak(Object object) {
    KEPT.add(object);
    for (int i = 0; i < 4; i++) {
      sink = new byte[100 << 10];
    }
  }

  private static Deflater usedDeflater() {
    Deflater deflater = new Deflater();
    deflater.setInput(new byte[100 << 10]);
    deflater.deflate(new byte[1024]);
    return deflater;
  }

  private static byte[] ownClassFile() throws IOException {
    URLConnection file = Faults.class.getResource("Faults.class").openConnection();
    byte[] bytes = new byte[file.getContentLength()];
    new DataInputStream(file.getInputStream()).readFully(bytes);
    return bytes;
  }

  private static void defineAgain(byte[] bytes, int times) {
    for (int i = 0; i < times; i++) {
      KEPT.add(new ClassLoader() {
        {
          defineClass("Faults", bytes, 0, bytes.length);
        }
      });
    }
  }

  /** A pool that is mostly idle, a cache that fills up, and a lock that is held briefly. */
  private static void serve() {
    ExecutorService pool = Executors.newFixedThreadPool(40);
    Map<Integer, byte[]> cache = new ConcurrentHashMap<>();
    repeat(2, 4,
        ()
            -> pool
                .submit(() -> {
                  synchronized (FIRST) {
                    number++;
                  }
                  return cache.computeIfAbsent(number % 1000, key -> new byte[16 << 10]).clone();
                })
                .get());
  }
}
