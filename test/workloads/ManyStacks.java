/** Waits once on each of as many new 30-frame stacks as it is told, one number a line. */
public final class ManyStacks {
  private static final int DEPTH = 26;
  private static Object blocker;

  public static void main(String[] args) throws Exception {
    blocker = Driver.lockBlocker();
    for (int path = 0;;) {
      for (int left = Integer.parseInt(Driver.pause("ready")); left > 0; left--) {
        descend(DEPTH, path++);
      }
    }
  }

  /** Each bit of the path chooses between two lines. */
  private static void descend(int depth, int path) {
    if (depth == 1) {
      Driver.parkBriefly(blocker);
    } else if (path % 2 == 0) {
      descend(depth - 1, path / 2);
    } else {
      descend(depth - 1, path / 2);
    }
  }
}
