import java.util.Arrays;

/**
 * Does as many items as each line says, with one wait in each, and reports their count and a
 * checksum. With "paced" after the number it rests now and then; with "timed" it also reports how
 * long items took.
 */
public final class Steady {
  private static final long[] TIMES = new long[200_000];

  public static void main(String[] args) throws Exception {
    Object blocker = Driver.lockBlocker();
    long count = 0;
    long checksum = 1;
    while (true) {
      String line = Driver.pause("ready");
      int items = Integer.parseInt(line.split(" ")[0]);
      boolean timed = line.contains("timed");
      boolean paced = line.contains("paced");
      for (int i = 0; i < items; i++) {
        long start = timed ? System.nanoTime() : 0;
        checksum = item(blocker, checksum);
        if (timed) {
          TIMES[i] = System.nanoTime() - start;
        }
        if (paced && i % 100 == 0) {
          Thread.sleep(1);
        }
      }
      count += items;
      Driver.report("count", count);
      Driver.report("checksum", checksum);
      if (timed) {
        Arrays.sort(TIMES, 0, items);
        Driver.report("p50", TIMES[items / 2]);
        Driver.report("p99", TIMES[items - items / 100]);
        Driver.report("p99.9", TIMES[items - items / 1000]);
      }
    }
  }

  private static long item(Object blocker, long checksum) {
    Driver.parkBriefly(blocker);
    return checksum * 31 + (Thread.interrupted() ? 1 : 7);
  }
}
