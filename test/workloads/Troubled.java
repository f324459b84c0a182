import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Has the faults that its arguments name: "lock", "leak", "garbage" and "deadlock". */
public final class Troubled {
  private static final String MARKUP = "<script>alert()</script>";
  private static final List<Object> KEPT = new ArrayList<>();
  private static final Object[] RECENT = new Object[512];

  static final class Ledger {
    synchronized void audit() throws InterruptedException {
      Thread.sleep(40);
    }

    synchronized void post() {}
  }

  static final class Catalog {
    synchronized void reload() throws InterruptedException {
      Thread.sleep(10);
    }

    synchronized void browse() {}
  }

  public static void main(String[] args) throws Exception {
    for (String fault : args) {
      if (fault.equals("lock")) {
        contend();
      } else if (fault.equals("leak")) {
        repeat("leaker", 100, Troubled::leak);
      } else if (fault.equals("garbage")) {
        repeat("litterer", 20, Troubled::litter);
      } else {
        deadlock();
      }
    }
    Driver.pause("planted");
  }

  private static void repeat(String name, int restMillis, Driver.Task task) {
    Driver.start(name, () -> {
      while (true) {
        task.run();
        Thread.sleep(restMillis);
      }
    });
  }

  /** Auditing causes most of the waiting, and only posting suffers from it. */
  private static void contend() {
    Ledger ledger = new Ledger();
    repeat(MARKUP, 5, ledger::audit);
    for (int i = 0; i < 3; i++) {
      repeat("teller-" + i, 10, ledger::post);
    }
    Catalog catalog = new Catalog();
    repeat("reloader", 5, catalog::reload);
    repeat("visitor", 10, catalog::browse);
  }

  private static void leak() {
    if (KEPT.size() < 2000) {
      KEPT.add(ByteBuffer.allocateDirect(1 << 20));
    }
  }

  private static void litter() {
    for (int i = 0; i < 1024; i++) {
      RECENT[i % 64 == 0 ? (int) (Math.random() * RECENT.length) : 0] = new byte[1024];
    }
  }

  private static void deadlock() {
    Object[] forks = {new Ledger(), new Catalog(), new Object()};
    CountDownLatch allHold = new CountDownLatch(forks.length);
    for (int i = 0; i < forks.length; i++) {
      Object own = forks[i];
      Object next = forks[(i + 1) % forks.length];
      Driver.start(i == 0 ? MARKUP : "diner-" + i, () -> dine(own, next, allHold));
    }
  }

  private static void dine(Object own, Object next, CountDownLatch allHold)
      throws InterruptedException {
    synchronized (own) {
      allHold.countDown();
      allHold.await();
      synchronized (next) {
        throw new IllegalStateException("there was no deadlock");
      }
    }
  }
}
