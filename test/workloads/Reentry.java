import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** Notifies a waiter and then keeps the lock, so that the waiter cannot get it back. */
public final class Reentry {
  private static final class Bell {}

  public static void main(String[] args) {
    Bell bell = new Bell();
    Driver.start("notified", () -> listen(bell));
    ReentrantLock lock = new ReentrantLock();
    Condition condition = lock.newCondition();
    Driver.start("signalled", () -> {
      lock.lock();
      while (true) {
        condition.await();
      }
    });
    Driver.start("ringer", () -> {
      while (true) {
        ring(bell);
        lock.lock();
        condition.signal();
        linger();
        lock.unlock();
      }
    });
    Driver.pause("running");
  }

  private static void listen(Bell bell) throws InterruptedException {
    synchronized (bell) {
      while (true) {
        bell.wait();
      }
    }
  }

  private static void ring(Bell bell) throws InterruptedException {
    synchronized (bell) {
      bell.notify();
      linger();
    }
  }

  private static void linger() throws InterruptedException {
    Thread.sleep(30);
  }
}
