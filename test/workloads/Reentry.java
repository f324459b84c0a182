import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** Notifies a waiter and then keeps the lock, so that the waiter cannot get it back. */
public final class Reentry {
  private static final class Bell {}

  public static void main(String[] args) {
    Bell bell = new Bell();
    Driver.start(
        "notified",
        () -> {
          synchronized (bell) {
            while (true) {
              bell.wait();
  }
}
});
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
    synchronized (bell) {
      bell.notify();
      linger();
    }
    lock.lock();
    condition.signal();
    linger();
    lock.unlock();
  }
});
Driver.pause("running");
}

private static void linger() throws InterruptedException {
  Thread.sleep(30);
}
}
