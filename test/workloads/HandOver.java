import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Two threads that pass a lock back and forth, so that every acquisition is one real wait. */
final class HandOver {
  private final ReentrantLock lock;
  private final Object virtualBlocker;
  private final Thread[] threads = new Thread[2];
  private volatile boolean started;
  private volatile Thread holder;
  private volatile int taken;
  private long releasedAt;
  private long[] gaps;

  /** The kind is lock, monitor or virtual. */
  HandOver(String kind) throws InterruptedException {
    virtualBlocker = kind.equals("virtual") ? Driver.lockBlocker() : null;
    lock = kind.equals("lock") ? new ReentrantLock() : null;
  }

  /** How many more frames its waits have than those of Driver.parkBriefly on the main thread. */
  int extraFrames() {
    return lock != null ? 9 : 2;
  }

  /** Has each thread call take count / 2 times, and reports the median time without a holder. */
  void run(int count, Driver.Task body) throws Exception {
    gaps = new long[count];
    taken = 0;
    started = false;
    Driver.Task task = () -> {
      while (!started) {
        Thread.sleep(1);
      }
      body.run();
    };
    for (int i = 0; i < 2; i++) {
      threads[i] =
          virtualBlocker != null ? Driver.startVirtual("taker", task) : Driver.start("taker", task);
    }
    started = true;
    threads[0].join();
    threads[1].join();
    long[] some = Arrays.copyOfRange(gaps, count - count / 10, count);
    Arrays.sort(some);
    Driver.report("gap", some[some.length / 2]);
  }

  void take() {
    if (virtualBlocker != null) {
      takeTurn();
      return;
    }
    while (holder == Thread.currentThread()) {
      Thread.yield();
    }
    if (lock == null) {
      synchronized (this) {
        holdUntilTheOtherIs(Thread.State.BLOCKED);
      }
      return;
    }
    lock.lock();
    holdUntilTheOtherIs(Thread.State.WAITING);
    lock.unlock();
  }

  /** A virtual thread that spins starves the other, so these only park as they would for a lock. */
  private void takeTurn() {
    while (holder == Thread.currentThread()) {
      LockSupport.park(virtualBlocker);
    }
    holder = Thread.currentThread();
    LockSupport.unpark(threads[threads[0] == Thread.currentThread() ? 1 : 0]);
  }

  private void holdUntilTheOtherIs(Thread.State state) {
    gaps[taken] = System.nanoTime() - releasedAt;
    holder = Thread.currentThread();
    Thread other = threads[threads[0] == holder ? 1 : 0];
    if (++taken < gaps.length) {
      Driver.await(other, state);
    }
    releasedAt = System.nanoTime();
  }
}
