import java.util.ArrayList;
import java.util.List;

/** The benchmark's load: virtual threads that each yield a number of times and do a little work. */
public final class VirtualSwitches {
  private static volatile long sink;

  public static void main(String[] args) throws Exception {
    int yields = Integer.parseInt(args[0]);
    int work = Integer.parseInt(args[1]);
    while (true) {
      int count = Integer.parseInt(Driver.pause("ready"));
      for (int started = 0; started < count; started += 100 * yields) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
          threads.add(Driver.startVirtual("", () -> run(yields, work)));
        }
        for (Thread thread : threads) {
          thread.join();
        }
      }
    }
  }

  private static void run(int yields, int work) {
    long value = 1;
    for (int i = 0; i < yields; i++) {
      for (int j = 0; j < work; j++) {
        value = value * 31 + (value >>> 7);
      }
      Thread.yield();
    }
    sink = value;
  }
}
