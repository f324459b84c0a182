import java.util.concurrent.CyclicBarrier;

/**
 * The benchmark's load: waits under a given number of frames and of distinct stacks. The waits are
 * parks that return at once, on one thread or the number that follows; or what HandOver offers.
 */
public final class ParkLoop {
  /** Unsafe.park, LockSupport.park, parkBriefly, loop, and main or run. */
  private static final int OTHER_FRAMES = 5;

  private static Object blocker;
  private static HandOver handOver;
  private static volatile int batch;

  public static void main(String[] args) throws Exception {
    int depth = Integer.parseInt(args[0]) - OTHER_FRAMES;
    int stacks = Integer.parseInt(args[1]);
    String form = args.length > 2 ? args[2] : "1";
    if (!form.matches("[0-9]+")) {
      handOver = new HandOver(form);
      while (true) {
        int count = Integer.parseInt(Driver.pause("ready"));
        handOver.run(count, () -> loop(depth - handOver.extraFrames(), stacks, count / 2));
      }
    }
    blocker = Driver.lockBlocker();
    int threads = Integer.parseInt(form);
    CyclicBarrier barrier = new CyclicBarrier(threads);
    for (int i = 1; i < threads; i++) {
      startOther(barrier, depth, stacks);
    }
    while (true) {
      batch = Integer.parseInt(Driver.pause("ready")) / threads;
      barrier.await();
      loop(depth, stacks, batch);
      barrier.await();
    }
  }

  private static void startOther(CyclicBarrier barrier, int depth, int stacks) {
    new Thread() {
      @Override
      public void run() {
        try {
          while (true) {
            barrier.await();
            loop(depth, stacks, batch);
            barrier.await();
          }
        } catch (Exception e) {
          throw new IllegalStateException(e);
        }
      }
    }.start();
  }

  private static void loop(int depth, int stacks, int count) {
    for (int i = 0; i < count; i++) {
      a(depth, i % stacks);
    }
  }

  // Each bit of the path chooses between two calls; after that the chain goes round these methods.
  private static void a(int depth, int path) {
    if (depth == 1 && handOver != null) {
      handOver.take();
    } else if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      b(depth - 1, path >> 1);
    } else {
      c(depth - 1, path >> 1);
    }
  }

  private static void b(int depth, int path) {
    if (depth == 1 && handOver != null) {
      handOver.take();
    } else if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      c(depth - 1, path >> 1);
    } else {
      d(depth - 1, path >> 1);
    }
  }

  private static void c(int depth, int path) {
    if (depth == 1 && handOver != null) {
      handOver.take();
    } else if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      d(depth - 1, path >> 1);
    } else {
      a(depth - 1, path >> 1);
    }
  }

  private static void d(int depth, int path) {
    if (depth == 1 && handOver != null) {
      handOver.take();
    } else if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      a(depth - 1, path >> 1);
    } else {
      b(depth - 1, path >> 1);
    }
  }
}
