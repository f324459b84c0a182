import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Causes events in known numbers. Each line of input is "THREAD DEED COUNT", which a new thread of
 * that name carries out; the thread "resident" lives throughout, and "endless" starts one thread
 * after another in the background.
 */
public final class Happenings {
  /** Loaded anew for each "load". */
  public static final class Planted {}

  /** The monitor that "block" waits for. */
  static final class Gate {}

  /** What watches are set on. */
  static final class Account {
    static int opened;
    long balance;
    long unwatched;

    void deposit() {
      balance = 7;
    }

    long audit() {
      return balance + unwatched;
    }

    // Its loop leads back to its first bytecode.
    void settle(int naps) throws InterruptedException {
      while (naps-- > 0) {
        Thread.sleep(20);
      }
    }

    int descend(int depth) {
      if (depth == 0) {
        throw new IllegalStateException();
      }
      return descend(depth - 1) + 1;
    }
  }

  private static final class Loader extends ClassLoader {
    Class<?> plant() throws IOException {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (InputStream in = getSystemResourceAsStream("Happenings$Planted.class")) {
        for (int next = in.read(); next >= 0; next = in.read()) {
          bytes.write(next);
        }
      }
      return defineClass(null, bytes.toByteArray(), 0, bytes.size());
    }
  }

  private static final Account ACCOUNT = new Account();
  private static volatile Object sink;

  public static void main(String[] args) throws Exception {
    Thread.currentThread().setName("resident");
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      Driver.Task task = () -> {
        for (int i = 0; i < Integer.parseInt(words[2]); i++) {
          perform(words[1]);
        }
      };
      if (words[0].equals("resident")) {
        task.run();
      } else if (words[0].equals("endless")) {
        Driver.start("spawner", () -> {
          for (int n = 0;; n++) {
            Driver.start("busy-" + n, task).join();
          }
        });
      } else if (words[0].startsWith("virtual")) {
        Driver.startVirtual(words[0], task).join();
      } else {
        Driver.start(words[0], task).join();
      }
    }
  }

  private static void perform(String deed) throws Exception {
    switch (deed) {
      case "load":
        // The second loader delegates, which must not count as another load.
        Class<?> planted = new Loader().plant();
        Class.forName(planted.getName(), false, new ClassLoader(planted.getClassLoader()) {});
        break;
      case "lambda":
        sink = (Runnable) Thread::yield;
        break;
      case "block":
        block();
        break;
      case "lock":
        lock();
        break;
      case "latch":
        latch();
        break;
      case "deposit":
        ACCOUNT.deposit();
        break;
      case "audit":
        sink = ACCOUNT.audit();
        break;
      case "open":
        Account.opened++;
        break;
      case "settle":
        long start = System.nanoTime();
        ACCOUNT.settle(3);
        Driver.report("settled", System.nanoTime() - start);
        break;
      case "descend":
        try {
          ACCOUNT.descend(3);
        } catch (IllegalStateException expected) {
          sink = expected;
        }
        break;
      case "exhaust":
        try {
          sink = new long[1 << 28];
        } catch (OutOfMemoryError expected) {
          sink = expected;
        }
        break;
      case "gc":
        System.gc();
        break;
      case "rename":
        Thread.currentThread().setName("renamed");
        break;
      default:
        throw new IllegalArgumentException(deed);
    }
  }

  // A timed wait might be over before it has parked.
  private static void latch() throws InterruptedException {
    Thread waiter = Thread.currentThread();
    CountDownLatch latch = new CountDownLatch(1);
    Driver.start("opener", () -> {
      Driver.await(waiter, Thread.State.WAITING);
      latch.countDown();
    });
    latch.await();
  }

  private static void block() throws InterruptedException {
    Thread waiter = Thread.currentThread();
    Gate gate = new Gate();
    CountDownLatch held = new CountDownLatch(1);
    Thread holder = Driver.start("holder", () -> holdAgainst(waiter, gate, held));
    held.await();
    synchronized (gate) {
      sink = gate;
    }
    holder.join();
  }

  private static void holdAgainst(Thread waiter, Gate gate, CountDownLatch held)
      throws InterruptedException {
    synchronized (gate) {
      held.countDown();
      while (waiter.getState() != Thread.State.BLOCKED) {
        Thread.sleep(1);
      }
      Thread.sleep(15);
    }
  }

  // One acquisition that takes three parks.
  private static void lock() throws InterruptedException {
    Thread waiter = Thread.currentThread();
    ReentrantLock lock = new ReentrantLock();
    Thread holder = Driver.start("holder", () -> {
      lock.lock();
      for (int i = 0; i < 3; i++) {
        LockSupport.unpark(waiter);
        Thread.sleep(10);
        Driver.await(waiter, Thread.State.WAITING);
      }
      lock.unlock();
    });
    while (!lock.isLocked()) {
      Thread.yield();
    }
    lock.lock();
    holder.join();
  }
}
