import java.io.File;
import java.util.Objects;
import javax.jms.Connection;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.TransportConnector;

/** A broker with its store in memory. A request puts a message on a queue and takes it off. */
public final class ActiveMqService implements Service {
  private static final String TEXT = "x".repeat(512);

  static {
    // Otherwise ActiveMQ makes its ids by looking up the host and opening a port on all addresses.
    System.setProperty("activemq.idgenerator.hostname", "localhost");
    System.setProperty("activemq.idgenerator.localport", "1");
  }

  @Override
  public int serve(File dir) throws Exception {
    BrokerService broker = new BrokerService();
    broker.setDataDirectoryFile(dir);
    broker.setPersistent(false);
    broker.setUseJmx(false);
    TransportConnector connector = broker.addConnector("tcp://" + HOST + ":0");
    broker.start();
    return connector.getServer().getSocketAddress().getPort();
  }

  @Override
  public Driver.Task connect(int port, int client) throws Exception {
    Connection connection =
        new ActiveMQConnectionFactory("tcp://" + HOST + ":" + port).createConnection();
    connection.start();
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    Queue queue = session.createQueue("orders" + client);
    MessageProducer producer = session.createProducer(queue);
    MessageConsumer consumer = session.createConsumer(queue);
    return () -> {
      producer.send(session.createTextMessage(TEXT));
      Objects.requireNonNull(consumer.receive(30_000), "a message was lost");
    };
  }
}
