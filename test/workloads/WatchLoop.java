/** The benchmark's load for watches: "work" sums an array through calls, and "throw" throws. */
public final class WatchLoop {
  private static final RuntimeException FAULT = new IllegalStateException();

  private final int[] values = new int[100];
  private long total;
  private long untouched;

  public static void main(String[] args) {
    WatchLoop loop = new WatchLoop();
    boolean throwing = args[0].equals("throw");
    while (true) {
      for (int left = Integer.parseInt(Driver.pause("ready")); left > 0; left--) {
        if (throwing) {
          loop.recover();
        } else {
          loop.item();
        }
      }
    }
  }

  private void item() {
    long sum = 0;
    for (int i = 0; i < values.length; i++) {
      sum = mix(sum, values[i] + i);
    }
    total = sum;
  }

  private static long mix(long sum, int value) {
    return sum * 31 + value;
  }

  private void recover() {
    try {
      fail();
    } catch (IllegalStateException expected) {
      total++;
    }
  }

  private static void fail() {
    throw FAULT;
  }
}
