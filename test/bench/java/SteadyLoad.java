import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/**
 * Loads the Service that is its argument. For each line "PORT RATE SECONDS" it sends requests at
 * random moments and reports the 99.9th percentile of their times. These count from when a request
 * was due, so a stall delays all that fall into it. With a rate of 0 it sends all it can.
 */
public final class SteadyLoad {
  private static final int CLIENTS = 32;

  public static void main(String[] args) throws Exception {
    Service service = Service.named(args[0]);
    Map<Integer, Driver.Task[]> connections = new HashMap<>();
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      int port = Integer.parseInt(words[0]);
      Driver.Task[] clients = connections.computeIfAbsent(port, key -> new Driver.Task[CLIENTS]);
      for (int i = 0; i < CLIENTS; i++) {
        clients[i] = clients[i] != null ? clients[i] : service.connect(port, i);
      }
      long[] nanos = run(clients, Integer.parseInt(words[1]), Integer.parseInt(words[2]));
      Driver.report("tail", nanos[(int) (nanos.length * 0.999)]);
    }
  }

  private static long[] run(Driver.Task[] clients, int rate, int seconds) throws Exception {
    long end = System.nanoTime() + seconds * 1_000_000_000L;
    LongStream[] times = new LongStream[CLIENTS];
    Thread[] threads = new Thread[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
      int client = i;
      threads[i] =
          Driver.start("client-" + i, () -> times[client] = send(clients[client], rate, end));
    }
    LongStream all = LongStream.empty();
    for (int i = 0; i < CLIENTS; i++) {
      threads[i].join();
      all = LongStream.concat(all, times[i]);
    }
    return all.sorted().toArray();
  }

  private static LongStream send(Driver.Task request, int rate, long end) throws Exception {
    LongStream.Builder times = LongStream.builder();
    for (long due = next(System.nanoTime(), rate); due < end; due = next(due, rate)) {
      while (due > System.nanoTime()) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      request.run();
      times.add(System.nanoTime() - due);
    }
    return times.build();
  }

  private static long next(long due, int rate) {
    double gaps = -Math.log(1 - ThreadLocalRandom.current().nextDouble());
    return rate == 0 ? System.nanoTime() : due + (long) (gaps * 1e9 * CLIENTS / rate);
  }
}
