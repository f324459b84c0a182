/** The benchmark's load: brief waits under a given number of frames and of distinct stacks. */
public final class ParkLoop {
  /** Unsafe.park, LockSupport.park, parkBriefly, loop and main. */
  private static final int OTHER_FRAMES = 5;

  private static Object blocker;

  public static void main(String[] args) throws Exception {
    int frames = Integer.parseInt(args[0]);
    int stacks = Integer.parseInt(args[1]);
    blocker = Driver.lockBlocker();
    while (true) {
      loop(frames - OTHER_FRAMES, stacks, Integer.parseInt(Driver.pause("ready")));
    }
  }

  private static void loop(int depth, int stacks, int count) {
    for (int i = 0; i < count; i++) {
      a(depth, i % stacks);
    }
  }

  // Each bit of the path chooses between two calls; after that the chain goes round these methods.
  private static void a(int depth, int path) {
    if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      b(depth - 1, path >> 1);
    } else {
      c(depth - 1, path >> 1);
    }
  }

  private static void b(int depth, int path) {
    if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      c(depth - 1, path >> 1);
    } else {
      d(depth - 1, path >> 1);
    }
  }

  private static void c(int depth, int path) {
    if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      d(depth - 1, path >> 1);
    } else {
      a(depth - 1, path >> 1);
    }
  }

  private static void d(int depth, int path) {
    if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if ((path & 1) == 0) {
      a(depth - 1, path >> 1);
    } else {
      b(depth - 1, path >> 1);
    }
  }
}
