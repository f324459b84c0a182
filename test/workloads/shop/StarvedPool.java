import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A worker waits for the only connection of a pool, between spells of waiting for work. */
public final class StarvedPool {
  public static void main(String[] args) throws Exception {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:h2:mem:starved");
    pool.setMaximumPoolSize(1);
    ExecutorService executor = Executors.newSingleThreadExecutor();
    Thread worker = executor.submit(Thread::currentThread).get();
    for (int i = 0; i < 5; i++) {
      Connection hogged = pool.getConnection();
      Driver.await(worker, Thread.State.WAITING);
      Thread.sleep(30);
      Future<?> request = executor.submit(() -> borrow(pool));
      Driver.await(worker, Thread.State.TIMED_WAITING);
      Thread.sleep(30);
      hogged.close();
      request.get();
    }
    Driver.pause("done");
    System.exit(0);
  }

  private static Void borrow(HikariDataSource pool) throws Exception {
    pool.getConnection().close();
    return null;
  }
}
