import java.util.concurrent.locks.ReentrantLock;

/**
 * Holds a lock over a loop that is compiled without safepoint polls, and takes it again at once. A
 * thread that is asked for its stack therefore stops outside the lock, and holds it again by the
 * time that anyone looks.
 */
public final class CountedLoop {
  private static final Object MONITOR = new Object();
  private static final ReentrantLock LOCK = new ReentrantLock();
  private static int lineInside;
  private static volatile int sink;

  public static void main(String[] args) throws Exception {
    boolean monitor = args[0].equals("monitor");
    for (int i = 0; i < 20_000; i++) {
      loop(monitor, 100, 10);
    }
    for (int i = 0; i < 3; i++) {
      Driver.start("cruncher-" + i, () -> {
        while (true) {
          loop(monitor, 1_000_000, 50);
        }
      });
    }
    Driver.report("line-inside", lineInside);
    Driver.pause("running");
  }

  private static void loop(boolean monitor, int work, long times) {
    for (long i = 0; i < times; i++) {
      if (monitor) {
        synchronized (MONITOR) {
          crunch(work);
        }
      } else {
        LOCK.lock();
        crunch(work);
        LOCK.unlock();
      }
    }
  }

  private static void crunch(int work) {
    if (lineInside == 0) {
      lineInside = new Throwable().getStackTrace()[1].getLineNumber();
    }
    int value = sink;
    for (int i = 0; i < work; i++) {
      value = value * 31 + (value >>> 7);
    }
    sink = value;
  }
}
