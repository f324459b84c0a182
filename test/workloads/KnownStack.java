import java.util.StringJoiner;

/** Waits often on one stack, which it also reports as Throwable sees it once it is compiled. */
public final class KnownStack {
  private static Object blocker;
  private static Throwable last;

  public static void main(String[] args) throws Exception {
    int depth = Integer.parseInt(args[0]);
    int count = Integer.parseInt(args[1]);
    blocker = Driver.lockBlocker();
    Thread thread = new Thread("naïve 🧵") {
      @Override
      public void run() {
        for (int i = 0; i < count; i++) {
          descend(depth, i == count - 1);
        }
      }
    };
    thread.start();
    thread.join();
    StringJoiner frames = new StringJoiner(" ");
    for (StackTraceElement frame : last.getStackTrace()) {
      frames.add(frame.getClassName() + "." + frame.getMethodName() + ":" + frame.getLineNumber());
    }
    Driver.report("stack", frames);
    Driver.pause("done");
  }

  private static void descend(int depth, boolean capture) {
    if (depth > 0) {
      small(depth - 1, capture);
    } else {
      bottom(capture);
    }
  }

  private static void small(int depth, boolean capture) {
    descend(depth, capture);
  }

  private static void bottom(boolean capture) {
    last = capture ? new Throwable() : null;
    Driver.parkBriefly(blocker);
  }
}
