import java.io.File;

/** A real program on loopback, and its client. Arguments: the class, and a scratch directory. */
public interface Service {
  String HOST = "127.0.0.1";

  /** Starts the server, and gives its port. */
  int serve(File dir) throws Exception;

  /** Connects, and gives a task that makes one request and checks the answer. */
  Driver.Task connect(int port, int client) throws Exception;

  static Service named(String type) throws ReflectiveOperationException {
    return Class.forName(type).asSubclass(Service.class).getConstructor().newInstance();
  }

  static void main(String[] args) throws Exception {
    int port = named(args[0]).serve(new File(args[1]));
    // So that the garbage of the start is no part of the load.
    System.gc();
    Driver.report("port", port);
    Driver.pause("ready");
  }
}
