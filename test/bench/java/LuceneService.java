import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.StringField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.ControlledRealTimeReopenThread;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.SearcherManager;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.store.ByteBuffersDirectory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** A Lucene index behind Jetty. A tenth of the requests replace a document, and the rest search. */
public final class LuceneService implements Service {
  private static final int DOCUMENTS = 20_000;

  private static String someWord() {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    return "w" + random.nextInt(1 + random.nextInt(5000));
  }

  private static void put(IndexWriter writer, int number) throws IOException {
    Document document = new Document();
    document.add(new StringField("id", "d" + number, Field.Store.YES));
    String text =
        Stream.generate(LuceneService::someWord).limit(50).collect(Collectors.joining(" "));
    document.add(new TextField("text", text, Field.Store.NO));
    writer.updateDocument(new Term("id", "d" + number), document);
  }

  @Override
  public int serve(File dir) throws Exception {
    IndexWriter writer = new IndexWriter(new ByteBuffersDirectory(), new IndexWriterConfig());
    for (int i = 0; i < DOCUMENTS; i++) {
      put(writer, i);
    }
    SearcherManager searchers = new SearcherManager(writer, null);
    new ControlledRealTimeReopenThread<>(writer, searchers, 1, 1).start();
    Server server = new Server(new InetSocketAddress(HOST, 0));
    ServerConnector connector = (ServerConnector) server.getConnectors()[0];
    // The clients keep their connections between turns.
    connector.setIdleTimeout(0);
    server.setHandler(new AbstractHandler() {
      @Override
      public void handle(String path, Request base, HttpServletRequest request,
          HttpServletResponse response) throws IOException {
        base.setHandled(true);
        if (path.equals("/put")) {
          put(writer, ThreadLocalRandom.current().nextInt(DOCUMENTS));
          response.getWriter().println("done");
          return;
        }
        IndexSearcher searcher = searchers.acquire();
        try {
          TermQuery query = new TermQuery(new Term("text", path.substring(1)));
          response.getWriter().println(searcher.search(query, 10).totalHits);
        } finally {
          searchers.release(searcher);
        }
      }
    });
    server.start();
    return connector.getLocalPort();
  }

  @Override
  public Driver.Task connect(int port, int client) throws Exception {
    Socket socket = new Socket(HOST, port);
    BufferedReader reply =
        new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
    return () -> {
      String path = ThreadLocalRandom.current().nextInt(10) == 0 ? "put" : someWord();
      socket.getOutputStream().write(("GET /" + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n")
              .getBytes(StandardCharsets.UTF_8));
      String status = reply.readLine();
      if (!"HTTP/1.1 200 OK".equals(status)) {
        throw new IOException("Jetty answered " + status);
      }
      reply.lines().anyMatch(String::isEmpty);
      reply.readLine();
    };
  }
}
