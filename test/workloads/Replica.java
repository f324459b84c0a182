import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;

/** One of many copies of a service. It has the troubles that it is told to, one line at a time. */
public final class Replica {
  private static final class Stock {}

  private static final Stock STOCK = new Stock();
  private static final List<ByteBuffer> BUFFERS = new ArrayList<>();

  public static void main(String[] args) throws Exception {
    for (;;) {
      String[] words = Driver.pause("ready").split(" ");
      if (words[0].equals("waits")) {
        for (int i = Integer.parseInt(words[1]); i > 0; i--) {
          restock(Integer.parseInt(words[2])).join();
        }
      } else if (words[0].equals("buffer")) {
        BUFFERS.add(ByteBuffer.allocateDirect(Integer.parseInt(words[1]) << 20));
      } else if (words[0].equals("deadlock")) {
        CyclicBarrier both = new CyclicBarrier(2);
        Driver.start("left", () -> lockBoth(BUFFERS, args, both));
        Driver.start("right", () -> lockBoth(args, BUFFERS, both));
      } else if (words[0].equals("heap")) {
        Driver.report("heap", Runtime.getRuntime().maxMemory());
      } else {
        System.gc();
      }
    }
  }

  /** Makes exactly one wait, of at least this length. */
  private static Thread restock(int millis) throws InterruptedException {
    synchronized (STOCK) {
      Thread buyer = Driver.start("buyer", Replica::buy);
      Driver.await(buyer, Thread.State.BLOCKED);
      Thread.sleep(millis);
      return buyer;
    }
  }

  private static void buy() {
    synchronized (STOCK) {
      STOCK.notify();
    }
  }

  private static void lockBoth(Object first, Object second, CyclicBarrier both) throws Exception {
    synchronized (first) {
      both.await();
      synchronized (second) {
        second.notify();
      }
    }
  }
}
