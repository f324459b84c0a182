import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Many threads that wait under 60 frames. Arguments: the numbers of threads, stacks and locks. A
 * few stacks have most of the waits. "flood N" has each thread park N times for no time at all;
 * "steady N" starts N requests a second, which allocate and really contend.
 */
public final class Crowd {
  private static final int DEPTH = 52;
  private static final long HOLD_NANOS = 500_000;

  private static int stacks;
  private static Object[] blockers;
  private static ReentrantLock[] locks;
  static volatile Object garbage;

  public static void main(String[] args) throws Exception {
    Thread[] threads = new Thread[Integer.parseInt(args[0])];
    stacks = Integer.parseInt(args[1]);
    blockers = new Object[Integer.parseInt(args[2])];
    locks = new ReentrantLock[blockers.length];
    for (int i = 0; i < blockers.length; i++) {
      blockers[i] = Driver.lockBlocker();
      locks[i] = new ReentrantLock();
    }
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      int count = Integer.parseInt(words[1]);
      boolean floods = words[0].equals("flood");
      for (int i = 0; i < threads.length; i++) {
        threads[i] = Driver.start(
            "worker-" + i, floods ? () -> flood(count) : () -> serve(1e9 * threads.length / count));
      }
      for (int i = 0; floods && i < threads.length; i++) {
        threads[i].join();
      }
    }
  }

  private static void flood(int count) {
    for (int i = 0; i < count; i++) {
      request(true);
    }
  }

  private static void serve(double meanGapNanos) {
    while (true) {
      LockSupport.parkNanos(
          (long) (-meanGapNanos * Math.log(1 - ThreadLocalRandom.current().nextDouble())));
      garbage = new byte[32 << 10];
      request(false);
    }
  }

  private static void request(boolean brief) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    int stack = random.nextInt(1 + random.nextInt(1 + random.nextInt(stacks)));
    descend(DEPTH, stack, stack % locks.length, brief);
  }

  // Each bit of the path chooses between two lines.
  private static void descend(int depth, int path, int lock, boolean brief) {
    if (depth == 0) {
      acquire(lock, brief);
    } else if ((path & 1) == 0) {
      descend(depth - 1, path >> 1, lock, brief);
    } else {
      descend(depth - 1, path >> 1, lock, brief);
    }
  }

  private static void acquire(int lock, boolean brief) {
    if (brief) {
      Driver.parkBriefly(blockers[lock]);
    } else if (lock % 2 == 0) {
      synchronized (locks[lock]) {
        LockSupport.parkNanos(HOLD_NANOS);
      }
    } else {
      locks[lock].lock();
      LockSupport.parkNanos(HOLD_NANOS);
      locks[lock].unlock();
    }
  }
}
