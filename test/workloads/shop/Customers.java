import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Loads the shop on loopback. Arguments: its port, the number of connections, and seconds. */
public final class Customers {
  private static final byte[] REQUEST =
      "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(StandardCharsets.US_ASCII);

  private final Socket socket;
  private final BufferedReader reply;

  Customers(int port) throws IOException {
    socket = new Socket(InetAddress.getLoopbackAddress(), port);
    reply = new BufferedReader(new InputStreamReader(socket.getInputStream(), "US-ASCII"));
  }

  public static void main(String[] args) throws Exception {
    long end = System.nanoTime() + Long.parseLong(args[2]) * 1_000_000_000L;
    AtomicLong requests = new AtomicLong();
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < Integer.parseInt(args[1]); i++) {
      threads.add(Driver.start(
          "customer-" + i, () -> requests.addAndGet(shop(Integer.parseInt(args[0]), end))));
    }
    for (Thread thread : threads) {
      thread.join();
    }
    Driver.report("requests", requests.get());
  }

  private static long shop(int port, long end) throws IOException {
    long requests = 0;
    Customers customer = new Customers(port);
    for (; System.nanoTime() < end; requests++) {
      customer.request();
    }
    customer.socket.close();
    return requests;
  }

  void request() throws IOException {
    socket.getOutputStream().write(REQUEST);
    String line = reply.readLine();
    if (line == null || !line.startsWith("HTTP/1.1 200")) {
      throw new IOException("the shop answered " + line);
    }
    while (!line.isEmpty()) {
      line = reply.readLine();
    }
    reply.readLine();
  }
}
