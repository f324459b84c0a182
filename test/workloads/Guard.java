import java.util.concurrent.locks.ReentrantLock;

/** A monitor or a ReentrantLock, behind one face. */
public abstract class Guard {
  /** Runs the task while holding the lock. */
  public abstract void hold(Driver.Task task) throws Exception;

  /** The kind is "monitor" or "lock". */
  public static Guard of(String kind) {
    return kind.equals("monitor") ? new Monitor() : new Lock();
  }

  private static final class Monitor extends Guard {
    @Override
    public synchronized void hold(Driver.Task task) throws Exception {
      task.run();
    }
  }

  private static final class Lock extends Guard {
    private final ReentrantLock lock = new ReentrantLock();

    @Override
    public void hold(Driver.Task task) throws Exception {
      lock.lock();
      try {
        task.run();
      } finally {
        lock.unlock();
      }
    }
  }
}
