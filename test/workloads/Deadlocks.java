import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * "cycle platform|virtual KIND..." deadlocks one thread per kind of lock. "reentry" deadlocks a
 * notified thread. "busy" and "timed" only look like deadlocks.
 */
public final class Deadlocks {
  public static void main(String[] args) throws Exception {
    Driver.pause("ready");
    if (args[0].equals("cycle")) {
      cycle(args);
    } else if (args[0].equals("reentry")) {
      reentry();
    } else {
      busy();
      timed();
    }
    Driver.pause("planted");
  }

  private static void cycle(String[] args) throws Exception {
    Guard[] guards = new Guard[args.length - 2];
    for (int i = 0; i < guards.length; i++) {
      guards[i] = Guard.of(args[i + 2]);
    }
    CountDownLatch allHold = new CountDownLatch(guards.length);
    for (int i = 0; i < guards.length; i++) {
      Guard own = guards[i];
      Guard next = guards[(i + 1) % guards.length];
      Driver.Task task = () -> own.hold(() -> reachFor(next, allHold));
      if (args[1].equals("virtual")) {
        Driver.startVirtual("diner-" + i, task);
      } else {
        Driver.start("diner-" + i, task);
      }
    }
    allHold.await();
  }

  private static void reachFor(Guard next, CountDownLatch allHold) throws Exception {
    allHold.countDown();
    allHold.await();
    next.hold(() -> {});
  }

  private static void reentry() {
    Guard outer = Guard.of("monitor");
    Object inner = new Object();
    Driver.await(
        Driver.start("diner-0", () -> outer.hold(() -> waitOn(inner))), Thread.State.WAITING);
    Driver.start("diner-1", () -> notifyAndReach(inner, outer));
  }

  private static void waitOn(Object monitor) throws InterruptedException {
    synchronized (monitor) {
      monitor.wait();
    }
  }

  private static void notifyAndReach(Object monitor, Guard next) throws Exception {
    synchronized (monitor) {
      monitor.notify();
      next.hold(() -> {});
    }
  }

  /** Each thread in turn holds one lock and waits for the other's, but never both at once. */
  private static void busy() {
    Guard[] guards = {Guard.of("monitor"), Guard.of("lock"), Guard.of("monitor")};
    for (int i = 0; i < 9; i++) {
      int first = i;
      Driver.start("busy-" + i, () -> {
        for (int turn = first;; turn++) {
          int outer = turn % guards.length;
          Guard inner = guards[Math.min(outer + 1, guards.length - 1)];
          guards[outer].hold(() -> inner.hold(() -> Thread.sleep(first % 2)));
        }
      });
    }
  }

  /** A true cycle, which time-outs will break. */
  private static void timed() {
    ReentrantLock[] locks = {new ReentrantLock(), new ReentrantLock()};
    CountDownLatch allHold = new CountDownLatch(2);
    for (int i = 0; i < 2; i++) {
      int own = i;
      Driver.start("patient-" + i, () -> {
        locks[own].lock();
        allHold.countDown();
        allHold.await();
        locks[1 - own].tryLock(1, TimeUnit.HOURS);
      });
    }
  }
}
