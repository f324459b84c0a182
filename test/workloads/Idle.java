import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Does nothing until it is told what to do, one line at a time. */
public final class Idle {
  private static final List<Object> KEPT = new ArrayList<>();

  public static void main(String[] args) throws Exception {
    Object blocker = null;
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      switch (words[0]) {
        case "direct":
          for (int i = 0; i < Integer.parseInt(words[1]); i++) {
            KEPT.add(ByteBuffer.allocateDirect(1 << 20));
          }
          break;
        case "gc":
          System.gc();
          break;
        case "park":
          blocker = blocker == null ? Driver.lockBlocker() : blocker;
          for (int i = 0; i < Integer.parseInt(words[1]); i++) {
            park(blocker);
          }
          break;
        case "fill":
          for (Runtime jvm = Runtime.getRuntime();
              jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory() > 3 << 20;) {
            KEPT.add(new byte[16 << 10]);
          }
          break;
        case "empty":
          KEPT.clear();
          System.gc();
          break;
        case "halt":
          Runtime.getRuntime().halt(7);
          break;
        default:
          return;
      }
    }
  }

  private static void park(Object blocker) {
    Driver.parkBriefly(blocker);
  }
}
