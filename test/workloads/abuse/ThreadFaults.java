import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** Threads that are too many, too short-lived or too deep. */
public final class ThreadFaults {
  private static final Driver.Task NOTHING = () -> {};
  private static final boolean HAS_VIRTUAL_THREADS =
      Double.parseDouble(System.getProperty("java.specification.version")) >= 21;
  private static volatile Object sink;

  private ThreadFaults() {}

  static void overflow(int times, Random random) throws Exception {
    Object monitor = new Object();
    // A class whose initialiser overflows stays broken.
    atTheEdge(monitor);
    if (HAS_VIRTUAL_THREADS) {
      Driver.startVirtual("shallow", () -> atTheEdge(monitor)).join();
    }
    Runnable dive = () -> dive(monitor);
    for (int i = 0; i < times; i++) {
      Thread deep = new Thread(null, dive, "watched-deep", (160 + random.nextInt(100)) << 10);
      Thread other = HAS_VIRTUAL_THREADS && i % 4 == 0 ? Driver.startVirtual("deep", dive::run)
                                                       : Driver.start("rival", NOTHING);
      deep.start();
      while (deep.isAlive()) {
        synchronized (monitor) {
          Thread.sleep(1);
        }
        Thread.sleep(1);
      }
      other.join();
    }
  }

  /** Tries to wait in each frame from the last one up, until that has worked a few times. */
  private static int dive(Object monitor) {
    int successes = 0;
    try {
      successes = dive(monitor);
    } catch (StackOverflowError e) {
      sink = e;
    }
    if (successes < 3) {
      atTheEdge(monitor);
    }
    return successes + 1;
  }

  private static void atTheEdge(Object monitor) {
    synchronized (monitor) {
      sink = new byte[16 << 10];
    }
    Bustle.park();
    ResourceFaults.allocateNatively(1);
  }

  /** All are blocked at once. */
  static void crowd(int count) throws Exception {
    List<Thread> threads = new ArrayList<>();
    Guard[] guards = {Guard.of("monitor"), Guard.of("lock")};
    guards[0].hold(() -> guards[1].hold(() -> {
      for (int i = 0; i < count; i++) {
        Guard guard = guards[i % 2];
        threads.add(Driver.start("crowd-" + i, () -> guard.hold(NOTHING)));
        showProgress(i);
      }
      Thread.sleep(200);
    }));
    for (int i = 0; i < count; i++) {
      threads.get(i).join();
      showProgress(i);
    }
  }

  /** Keeps the test patient, since thousands of threads take minutes on a busy machine. */
  private static void showProgress(int threads) {
    if (threads % 250 == 249) {
      Driver.report("ledger", -1);
    }
  }

  /** Owners and waiters that end at once, and are renamed or interrupted. */
  static void churn(int count, Random random) throws Exception {
    Object monitor = new Object();
    Runnable brief = () -> waitHolding(monitor);
    brief.run();
    Thread[] threads = new Thread[8];
    for (int i = 0; i < count + threads.length; i++) {
      int place = i % threads.length;
      if (threads[place] != null) {
        disturb(threads[place], random);
        threads[place].join();
      }
      if (i < count) {
        threads[place] = new Thread(brief, (i % 2 == 0 ? "watched-" : "brief-") + random.nextInt());
        threads[place].start();
      }
    }
  }

  private static void waitHolding(Object monitor) {
    synchronized (monitor) {
      Bustle.park();
      LockSupport.parkNanos(monitor, 200_000);
      await(monitor);
    }
  }

  private static void disturb(Thread thread, Random random) {
    if (random.nextBoolean()) {
      thread.interrupt();
    } else {
      thread.setName("watched\0\ud83d" + (char) random.nextInt());
    }
  }

  /** A thread that is stopped must end, wherever it is. From JDK 21 this does nothing. */
  static void stop(int count, Random random) throws Exception {
    Object monitor = new Object();
    for (int i = 0; !HAS_VIRTUAL_THREADS && i < count; i++) {
      Semaphore turns = new Semaphore(0);
      boolean waits = i % 2 == 0;
      Thread doomed = new Thread(() -> {
        while (true) {
          new CodeFaults.Patient().note();
          sink = new byte[64 << 10];
          Driver.parkBriefly(monitor);
          if (waits) {
            await(monitor);
          }
          turns.release();
        }
      }, "watched-doomed");
      doomed.start();
      turns.acquire();
      synchronized (monitor) {
        LockSupport.parkNanos(random.nextInt(2_000_000));
        Thread.class.getMethod("stop").invoke(doomed);
        Thread.sleep(1);
      }
      doomed.join();
    }
  }

  private static void await(Object monitor) {
    synchronized (monitor) {
      try {
        monitor.wait(1);
      } catch (InterruptedException e) {
        sink = e;
      }
    }
  }

  /** Up to 5,000 at a time, more than the agent has places for. Before JDK 21 it does nothing. */
  static void virtual(int count) throws Exception {
    Semaphore room = new Semaphore(5000);
    Guard[] guards = {Guard.of("monitor"), Guard.of("lock")};
    for (int i = 0; HAS_VIRTUAL_THREADS && i < count; i++) {
      Guard guard = guards[i % 64 == 0 ? 0 : 1];
      Driver.Task task = i % 500 == 1 ? () -> Thread.sleep(1) : NOTHING;
      room.acquire();
      Driver.startVirtual("virtual-" + i, () -> {
        guard.hold(task);
        room.release();
      });
    }
    room.acquire(5000);
  }
}
