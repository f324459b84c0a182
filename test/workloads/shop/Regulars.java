import java.util.concurrent.atomic.AtomicLong;

/**
 * A light load that still contends: customers who all come at the same moment, twice a second.
 * The argument is the shop's port. Each line of input is answered with the visits so far.
 */
public final class Regulars {
  private static final long PERIOD_MILLIS = 500;

  public static void main(String[] args) throws Exception {
    AtomicLong visits = new AtomicLong();
    for (int i = 0; i < 12; i++) {
      Customers customer = new Customers(Integer.parseInt(args[0]));
      customer.request();
      Driver.start("regular-" + i, () -> {
        while (true) {
          Thread.sleep(PERIOD_MILLIS - System.currentTimeMillis() % PERIOD_MILLIS);
          for (int j = 0; j < 3; j++) {
            customer.request();
          }
          visits.incrementAndGet();
        }
      });
    }
    while (true) {
      Driver.pause("ready");
      Driver.report("visits", visits.get());
    }
  }
}
