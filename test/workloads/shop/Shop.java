import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.Writer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Level;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.apache.log4j.Logger;
import org.apache.log4j.PatternLayout;
import org.apache.log4j.WriterAppender;

/**
 * The demo service: embedded Tomcat, a connection pool and H2, on loopback. Arguments: a scratch
 * directory, and how many microseconds the audit log takes to write a line.
 */
public final class Shop {
  private static final int ITEMS = 1000;
  private static final Logger AUDIT = Logger.getLogger("audit");

  /** Stands for a log file on a slow disk. */
  private static final class SlowDisk extends Writer {
    private final long delayNanos;

    SlowDisk(long delayNanos) {
      this.delayNanos = delayNanos;
    }

    @Override
    public void write(char[] text, int offset, int length) {
      LockSupport.parkNanos(delayNanos);
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}
  }

  private static final class OrderServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private final transient HikariDataSource pool;

    OrderServlet(HikariDataSource pool) {
      this.pool = pool;
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
        throws IOException {
      int item = ThreadLocalRandom.current().nextInt(ITEMS);
      try {
        if (item % 4 == 0) {
          placeOrder(item);
        }
        response.getWriter().println(stockOf(item));
      } catch (SQLException e) {
        throw new IOException(e);
      }
    }

    private void placeOrder(int item) throws SQLException {
      try (Connection connection = pool.getConnection();
          PreparedStatement update =
              connection.prepareStatement("update stock set amount = amount - 1 where id = ?")) {
        update.setInt(1, item);
        update.executeUpdate();
      }
      AUDIT.info("ordered " + item);
    }

    private long stockOf(int item) throws SQLException {
      try (Connection connection = pool.getConnection();
          PreparedStatement query =
              connection.prepareStatement("select amount from stock where id = ?")) {
        query.setInt(1, item);
        try (ResultSet row = query.executeQuery()) {
          row.next();
          return row.getLong(1);
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    open(args[0], Long.parseLong(args[1]));
    Driver.pause("ready");
    System.exit(0);
  }

  public static void open(String directory, long diskMicros) throws Exception {
    java.util.logging.Logger.getLogger("").setLevel(Level.SEVERE);
    Writer disk = new SlowDisk(diskMicros * 1000);
    AUDIT.addAppender(new WriterAppender(new PatternLayout("%d %m%n"), disk));

    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:h2:mem:shop");
    try (Connection connection = pool.getConnection();
        Statement statement = connection.createStatement()) {
      statement.execute("create table stock(id int primary key, amount bigint)");
      statement.execute("insert into stock select x - 1, 0 from system_range(1, " + ITEMS + ")");
    }

    Tomcat tomcat = new Tomcat();
    tomcat.setBaseDir(directory);
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    tomcat.getConnector().setProperty("maxKeepAliveRequests", "-1");
    Context context = tomcat.addContext("", null);
    Tomcat.addServlet(context, "order", new OrderServlet(pool)).addMapping("/");
    tomcat.start();
    Driver.report("port", tomcat.getConnector().getLocalPort());
  }
}
