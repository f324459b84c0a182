import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;
import java.util.function.BooleanSupplier;

/** Makes a given number of waits on each kind of lock, beside waiting that is not contention. */
public final class PlantedWaits {
  private static final class Ledger {}

  private static volatile boolean barging = true;
  private static int entries;

  public static void main(String[] args) throws Exception {
    int count = Integer.parseInt(args[0]);
    ExecutorService idle = Executors.newFixedThreadPool(2);
    for (int i = 0; i < 2; i++) {
      // One at a time, or they could contend for their queue's lock.
      Driver.await(idle.submit(Thread::currentThread).get(), Thread.State.WAITING);
    }
    CountDownLatch latch = new CountDownLatch(1);
    Driver.await(Driver.start("latched", latch::await), Thread.State.WAITING);

    while (Driver.pause("ready").isEmpty()) {
      monitorWaits(count);
      ReentrantLock fair = new ReentrantLock(true);
      lockWaits(count, fair::lock, fair::unlock, fair::lock, fair::unlock);
      ReentrantReadWriteLock both = new ReentrantReadWriteLock();
      Lock write = both.writeLock();
      lockWaits(count, write::lock, write::unlock, both.readLock()::lock, both.readLock()::unlock);
      Lock stamped = new StampedLock().asWriteLock();
      lockWaits(count, stamped::lock, stamped::unlock, stamped::lock, stamped::unlock);
      Semaphore one = new Semaphore(1);
      lockWaits(count, one::acquire, one::release, one::acquire, one::release);
      bargedWaits();
    }
    latch.countDown();
    idle.shutdown();
  }

  private static void monitorWaits(int count) throws Exception {
    Ledger ledger = new Ledger();
    AtomicInteger turn = new AtomicInteger();
    Thread waiter = Driver.start("monitor-waiter", () -> {
      for (int i = 0; i < count; i++) {
        awaitTurn(turn, 3 * i + 1);
        // Until here it may be blocked on a class that the main thread is loading.
        turn.incrementAndGet();
        enter(ledger);
        turn.incrementAndGet();
      }
    });
    for (int i = 0; i < count; i++) {
      synchronized (ledger) {
        turn.incrementAndGet();
        awaitTurn(turn, 3 * i + 2);
        await(() -> waiter.getState() == Thread.State.BLOCKED);
      }
      awaitTurn(turn, 3 * i + 3);
    }
  }

  private static void enter(Ledger ledger) {
    synchronized (ledger) {
      entries++;
    }
  }

  private static void lockWaits(int count, Driver.Task hold, Driver.Task release, Driver.Task take,
      Driver.Task give) throws Exception {
    AtomicInteger turn = new AtomicInteger();
    Thread waiter = Driver.start("lock-waiter", () -> {
      for (int i = 0; i < count; i++) {
        awaitTurn(turn, 2 * i + 1);
        take.run();
        give.run();
        turn.incrementAndGet();
      }
    });
    for (int i = 0; i < count; i++) {
      hold.run();
      turn.incrementAndGet();
      await(() -> waiter.getState() == Thread.State.WAITING);
      release.run();
      awaitTurn(turn, 2 * i + 2);
    }
  }

  private static void awaitTurn(AtomicInteger turn, int value) {
    await(() -> turn.get() == value);
  }

  /** It naps, because on a busy machine each yield would give a whole time slice away. */
  private static void await(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      LockSupport.parkNanos(10_000);
    }
  }

  /** Two threads compete for an unfair lock. The JVM's own count of parks says which calls wait. */
  private static void bargedWaits() throws Exception {
    ReentrantLock lock = new ReentrantLock(false);
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    AtomicInteger waits = new AtomicInteger();
    AtomicInteger parks = new AtomicInteger();
    barging = true;
    Driver.Task victim = () -> {
      @SuppressWarnings("deprecation") long id = Thread.currentThread().getId();
      while (waits.get() < 20 || parks.get() < waits.get() + 100) {
        long before = threads.getThreadInfo(id).getWaitedCount();
        bargedLock(lock);
        long parked = threads.getThreadInfo(id).getWaitedCount() - before;
        waits.addAndGet(parked > 0 ? 1 : 0);
        parks.addAndGet((int) parked);
      }
      barging = false;
    };
    Thread thread = Driver.start("barged", victim);
    int rounds = 0;
    while (barging) {
      // Each release wakes the victim, which mostly finds the lock taken again and parks again.
      if (lock.tryLock()) {
        await(() -> !barging || thread.getState() == Thread.State.WAITING);
        // Whether it does is up to the scheduler, so it is also woken in vain.
        LockSupport.unpark(thread);
        LockSupport.parkNanos(100_000);
        lock.unlock();
      }
      if (++rounds % 64 == 0) {
        Thread.sleep(1);
      }
    }
    Driver.report("barged-waits", waits.get());
    Driver.report("barged-parks", parks.get());
  }

  private static void bargedLock(Lock lock) {
    lock.lock();
    lock.unlock();
  }
}
