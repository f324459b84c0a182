import io.prometheus.metrics.exporter.httpserver.HTTPServer;
import io.prometheus.metrics.instrumentation.jvm.JvmMetrics;
import java.net.InetAddress;
import java.util.Arrays;

/** Serves the JVM metrics of Prometheus's client_java on loopback, and runs a workload. */
public final class ClientJava {
  public static void main(String[] args) throws Exception {
    JvmMetrics.builder().register();
    HTTPServer server =
        HTTPServer.builder().inetAddress(InetAddress.getLoopbackAddress()).port(0).buildAndStart();
    Driver.report("port", server.getPort());
    Object arguments = Arrays.copyOfRange(args, 1, args.length);
    Class.forName(args[0]).getMethod("main", String[].class).invoke(null, arguments);
  }
}
