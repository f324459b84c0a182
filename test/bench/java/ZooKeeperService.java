import java.io.File;
import java.net.InetSocketAddress;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** One ZooKeeper server. A fifth of the requests write 256 bytes, and the rest read them. */
public final class ZooKeeperService implements Service {
  private static final byte[] DATA = new byte[256];

  @Override
  public int serve(File dir) throws Exception {
    // Otherwise the disk would decide the times.
    System.setProperty("zookeeper.forceSync", "no");
    ServerCnxnFactory factory = ServerCnxnFactory.createFactory(new InetSocketAddress(HOST, 0), 0);
    factory.startup(new ZooKeeperServer(dir, dir, 2000));
    return factory.getLocalPort();
  }

  @Override
  public Driver.Task connect(int port, int client) throws Exception {
    ZooKeeper keeper = new ZooKeeper(HOST + ":" + port, 40_000, event -> {});
    String path =
        keeper.create("/node" + client, DATA, ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
    return () -> {
      if (ThreadLocalRandom.current().nextInt(5) == 0) {
        keeper.setData(path, DATA, -1);
      } else if (keeper.getData(path, false, null).length != DATA.length) {
        throw new IllegalStateException("wrong data in " + path);
      }
    };
  }
}
