import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/** A slow thread holds locks that record no owner, while quick ones wait for them. */
public final class Ownerless {
  public static void main(String[] args) {
    ReentrantReadWriteLock both = new ReentrantReadWriteLock(true);
    Lock read = both.readLock();
    Lock write = both.writeLock();
    compete(read::lock, read::unlock, write::lock, write::unlock);
    Lock stamped = new StampedLock().asWriteLock();
    compete(stamped::lock, stamped::unlock, stamped::lock, stamped::unlock);
    Semaphore one = new Semaphore(1, true);
    compete(one::acquire, one::release, one::acquire, one::release);
    Driver.pause("running");
  }

  private static void compete(
      Driver.Task hold, Driver.Task release, Driver.Task take, Driver.Task give) {
    Driver.start("slow", () -> slow(hold, release));
    for (int i = 0; i < 2; i++) {
      Driver.start("quick-" + i, () -> {
        while (true) {
          take.run();
          give.run();
          Thread.sleep(5);
        }
      });
    }
  }

  private static void slow(Driver.Task hold, Driver.Task release) throws Exception {
    while (true) {
      hold.run();
      Thread.sleep(40);
      release.run();
      Thread.sleep(5);
    }
  }
}
