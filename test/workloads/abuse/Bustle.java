import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.LockSupport;

/** Threads that wait in every way while a fault goes on. They outlast a full heap. */
public final class Bustle {
  static final Guard MONITOR = Guard.of("monitor");
  static final Guard LOCK = Guard.of("lock");
  static final Driver.Task NAP = () -> LockSupport.parkNanos(500_000);
  /** What the threads do while they hold a lock. */
  static volatile Driver.Task work = NAP;

  private static final Ledger LEDGER = new Ledger();
  private static final Object NOTICE = new Object();
  private static Object blocker;
  private static volatile boolean going;
  private static volatile long ledgerWaits;

  /** A lock whose waits are counted here too. */
  private static final class Ledger extends AbstractQueuedSynchronizer {
    private static final long serialVersionUID = 1;

    Ledger() {
      setExclusiveOwnerThread(Thread.currentThread());
    }
  }

  private Bustle() {}

  static void prepare() throws Exception {
    blocker = Driver.lockBlocker();
    new CodeFaults.Patient().run();
  }

  static long ledgerWaits() {
    return ledgerWaits;
  }

  static void park() {
    Driver.parkBriefly(blocker);
  }

  static void during(Driver.Task fault) throws Exception {
    going = true;
    List<Thread> threads = new ArrayList<>();
    for (Guard guard : new Guard[] {MONITOR, MONITOR, LOCK, LOCK}) {
      threads.add(repeat("contender-" + threads.size(), () -> guard.hold(work)));
    }
    threads.add(repeat("notified", Bustle::exchangeNotices));
    threads.add(repeat("notifier", Bustle::exchangeNotices));
    threads.add(repeat("watched", new CodeFaults.Patient()));
    threads.add(repeat("ledger", () -> {
      for (int i = 0; i < 20; i++) {
        Driver.parkBriefly(LEDGER);
        ledgerWaits++;
      }
    }));
    fault.run();
    going = false;
    for (Thread thread : threads) {
      thread.join();
    }
    work = NAP;
  }

  private static void exchangeNotices() throws InterruptedException {
    synchronized (NOTICE) {
      NOTICE.notifyAll();
      NOTICE.wait(12);
    }
  }

  /** Returns after the first turn, since linking the task's code needs a heap with room. */
  private static Thread repeat(String name, Driver.Task task) throws Exception {
    task.run();
    return Driver.start(name, () -> {
      while (going) {
        try {
          Thread.sleep(2);
          task.run();
        } catch (OutOfMemoryError e) {
          Thread.yield();
        }
      }
    });
  }
}
