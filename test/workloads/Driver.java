import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** How a workload talks to the test that started it, and what several workloads need. */
public final class Driver {
  private static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));

  /** A thread's body. */
  public interface Task {
    void run() throws Exception;
  }

  private Driver() {}

  /** Tells the test a value. */
  public static void report(String key, Object value) {
    System.out.println(key + " " + value);
    System.out.flush();
  }

  /** Tells the test that a point has been reached, and waits for its word. Exits if it has gone. */
  public static String pause(String point) {
    report(point, "reached");
    try {
      String line = INPUT.readLine();
      if (line == null) {
        System.exit(0);
      }
      return line;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Starts a daemon thread whose failure ends the JVM. */
  public static Thread start(String name, Task task) {
    Thread thread = new Thread(orDie(task), name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  /** The same for a virtual thread, which needs JDK 21. */
  public static Thread startVirtual(String name, Task task) throws ReflectiveOperationException {
    Class<?> type = Class.forName("java.lang.Thread$Builder");
    Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
    type.getMethod("name", String.class).invoke(builder, name);
    return (Thread) type.getMethod("start", Runnable.class).invoke(builder, orDie(task));
  }

  private static Runnable orDie(Task task) {
    return () -> {
      try {
        task.run();
      } catch (Throwable e) {
        e.printStackTrace();
        Runtime.getRuntime().halt(3);
      }
    };
  }

  /** Spins until the thread is in the state. */
  public static void await(Thread thread, Thread.State state) {
    while (thread.getState() != state) {
      Thread.yield();
    }
  }

  /** The object that a ReentrantLock's waiters park for. */
  public static Object lockBlocker() throws InterruptedException {
    ReentrantLock lock = new ReentrantLock();
    lock.lock();
    Thread waiter = start("blocker-finder", lock::lockInterruptibly);
    await(waiter, Thread.State.WAITING);
    Object blocker = LockSupport.getBlocker(waiter);
    lock.unlock();
    waiter.join();
    return blocker;
  }

  /** A park that returns at once: a wait that costs nothing but its recording. */
  public static void parkBriefly(Object blocker) {
    LockSupport.unpark(Thread.currentThread());
    LockSupport.park(blocker);
  }
}
