import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;

/**
 * Four methods hold one lock in different ways, and count the waiting that each causes. Arguments:
 * the kind of lock, and "virtual" for virtual threads.
 */
public final class Holders {
  private static final String[] NAMES = {"computing", "sleeping", "reading", "rarely"};
  private static final int THREADS = 4;
  private static final AtomicLongArray CAUSED = new AtomicLongArray(NAMES.length);
  private static final AtomicLongArray WAITING_SINCE = new AtomicLongArray(THREADS);
  private static final AtomicReferenceArray<Guard> WAITING_FOR =
      new AtomicReferenceArray<>(THREADS);
  private static volatile Guard current;
  private static volatile boolean running;

  public static void main(String[] args) throws Exception {
    current = Guard.of(args[0]);
    Driver.pause("ready");
    while (true) {
      contend(args);
      for (int i = 0; i < NAMES.length; i++) {
        Driver.report(NAMES[i], CAUSED.get(i));
      }
      Driver.pause("done");
    }
  }

  private static void contend(String[] args) throws Exception {
    running = true;
    Thread[] threads = new Thread[THREADS + 1];
    for (int i = 0; i <= THREADS; i++) {
      int index = i;
      Driver.Task task = i < THREADS ? () -> work(index) : () -> interfere(args[0]);
      String name = i < THREADS ? "worker-" + i : "janitor";
      threads[i] = args.length > 1 ? Driver.startVirtual(name, task) : Driver.start(name, task);
    }
    Driver.pause("running");
    running = false;
    for (Thread thread : threads) {
      thread.join();
    }
  }

  private static void work(int index) throws Exception {
    Random random = new Random(index);
    try (DatagramSocket silent = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      silent.setSoTimeout(3);
      Driver.Task[] holders = {Holders::computing, Holders::sleeping, () -> reading(silent)};
      while (running) {
        int holder = random.nextInt(holders.length);
        Guard guard = current;
        WAITING_SINCE.set(index, System.nanoTime());
        WAITING_FOR.set(index, guard);
        guard.hold(() -> {
          WAITING_FOR.set(index, null);
          count(guard, holder, holders[holder]);
        });
        LockSupport.parkNanos(random.nextInt(2_000_000));
      }
    }
  }

  /** It locks a new lock before anyone else can see that, so it never waits itself. */
  private static void interfere(String kind) throws Exception {
    while (running) {
      Thread.sleep(200);
      Guard fresh = Guard.of(kind);
      fresh.hold(() -> count(fresh, 3, () -> rarely(fresh)));
    }
  }

  private static void count(Guard guard, int holder, Driver.Task task) throws Exception {
    long start = System.nanoTime();
    task.run();
    long end = System.nanoTime();
    for (int i = 0; i < THREADS; i++) {
      if (WAITING_FOR.get(i) == guard) {
        CAUSED.addAndGet(holder, Math.max(0, end - Math.max(start, WAITING_SINCE.get(i))));
      }
    }
  }

  private static void computing() {
    for (long end = System.nanoTime() + 1_500_000; System.nanoTime() < end;) {
    }
  }

  private static void sleeping() throws InterruptedException {
    Thread.sleep(6);
  }

  private static void reading(DatagramSocket silent) throws Exception {
    try {
      silent.receive(new DatagramPacket(new byte[1], 1));
    } catch (SocketTimeoutException expected) {
      // Nothing ever comes.
    }
  }

  private static void rarely(Guard fresh) throws InterruptedException {
    current = fresh;
    Thread.sleep(50);
  }
}
