import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** "queue N" blocks N virtual threads on one lock. "pinned" makes one sleep on its carrier. */
public final class VirtualCrowd {
  /** A class initialiser pins a virtual thread on every JDK. */
  private static final class SlowToStart {
    static {
      LockSupport.parkNanos(200_000_000);
    }

    static void touch() {}
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("pinned")) {
      Driver.startVirtual("pinner", () -> SlowToStart.touch()).join();
    } else {
      queue(Integer.parseInt(args[1]));
    }
    Driver.pause("done");
  }

  private static void queue(int count) throws Exception {
    ReentrantLock lock = new ReentrantLock();
    CountDownLatch done = new CountDownLatch(count);
    lock.lock();
    Thread last = null;
    for (int i = 0; i < count; i++) {
      last = Driver.startVirtual("crowd-" + i, () -> {
        lock.lock();
        lock.unlock();
        done.countDown();
      });
    }
    Driver.await(last, Thread.State.WAITING);
    while (lock.getQueueLength() < count) {
      Thread.sleep(10);
    }
    Driver.pause("queued");
    lock.unlock();
    for (int tenths = 9; tenths >= 0; tenths--) {
      while (done.getCount() > (long) count * tenths / 10) {
        Thread.sleep(10);
      }
      Driver.report("tenths-left", tenths);
    }
  }
}
