import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;

/**
 * Deadlocks two threads and keeps starting others. Their class, its method and field, and the
 * threads all have names that would harm a terminal, a spreadsheet, a shell or a log.
 */
public final class Hostile {
  /** The names of classes and members cannot have . ; [ / or angle brackets. */
  private static final String NAME =
      "=EVIL\033]0\007\033c\u009b2J\u202e\u2067\r\nEVIL 1\n,=EVIL\"'`$(x)\\";

  /** The code of the class. It is loaded only under the other names. */
  public static final class Template implements Callable<Object> {
    public Object other;
    public CyclicBarrier bothHoldOne;
    public byte[] fieldToRename;

    @Override
    public Object call() throws Exception {
      return methodToRename();
    }

    private synchronized Object methodToRename() throws Exception {
      fieldToRename = new byte[1 << 20];
      if (other == null) {
        return this;
      }
      bothHoldOne.await();
      synchronized (other) {
        return other;
      }
    }
  }

  private static final class Loader extends ClassLoader {
    Class<?> define(byte[] bytes) {
      return defineClass(null, bytes, 0, bytes.length);
    }
  }

  public static void main(String[] args) throws Exception {
    Class<?> type = renamed();
    String threadName = NAME + ";=EVIL\033[2J\0</script>";
    Object[] pair = {type.getConstructor().newInstance(), type.getConstructor().newInstance()};
    CyclicBarrier barrier = new CyclicBarrier(2);
    for (int i = 0; i < 2; i++) {
      type.getField("other").set(pair[i], pair[1 - i]);
      type.getField("bothHoldOne").set(pair[i], barrier);
      Driver.start(threadName, ((Callable<?>) pair[i])::call);
    }
    Callable<?> alone = (Callable<?>) type.getConstructor().newInstance();
    Driver.start(threadName, () -> {
      while (true) {
        Driver.start(threadName, alone::call).join();
        Thread.sleep(50);
      }
    });
    Driver.pause("ready");
  }

  private static Class<?> renamed() throws IOException {
    StringBuilder file = new StringBuilder();
    try (InputStream in = Hostile.class.getResourceAsStream("Hostile$Template.class")) {
      for (int b = in.read(); b >= 0; b = in.read()) {
        file.append((char) b);
      }
    }
    String text = file.toString();
    for (String name : new String[] {"Hostile$Template", "methodToRename", "fieldToRename"}) {
      text = text.replace(constant(name), constant(NAME));
    }
    return new Loader().define(text.getBytes(StandardCharsets.ISO_8859_1));
  }

  /** A name as a class file has it, with one character for each byte. */
  private static String constant(String name) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    new DataOutputStream(bytes).writeUTF(name);
    return bytes.toString("ISO-8859-1");
  }
}
