import java.util.Random;

/**
 * Does to its JVM what it is told, as "FAULT AMOUNT" lines, while other threads contend. Arguments:
 * a seed, and optionally a scratch directory, with which it also runs the shop. The native methods
 * are in the agent libbystander.so.
 */
public final class Abuse {
  static native void redefine(Class<?> type, byte[] bytes);

  /** Calls malloc in every state that a native method can be in, and throws. */
  static native void allocate(byte[] pinned);

  static native void loadAndUnload(String library, int times);

  /** Opens files until the process can open no more. */
  static native void takeDescriptors();

  static native void releaseDescriptors();

  /** Prints how many descriptors a child has. Unlike the JDK, this closes none for it. */
  static native void spawn();

  /** The bytes that malloc has handed out. The rest goes back to the system. */
  static native long trim();

  static native boolean lockMemory();

  /** Runs a native thread that attaches to the JVM and ends without detaching. */
  static native void abandonThread();

  /** How many parks the other agent's hook has seen. */
  static native long parksSeen();

  public static void main(String[] args) throws Exception {
    Random random = new Random(Long.parseLong(args[0]));
    if (args.length > 1) {
      Class.forName("Shop").getMethod("open", String.class, long.class).invoke(null, args[1], 300);
    }
    Bustle.prepare();
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      if (words[0].equals("measure")) {
        System.gc();
        Driver.report("malloc", trim());
        Driver.report("seen", parksSeen());
      } else if (words[0].equals("lock-memory")) {
        Driver.report("locked", lockMemory());
      } else if (words[0].equals("abandon")) {
        abandonThread();
      } else if (words[0].equals("spawn")) {
        spawn();
      } else {
        Bustle.during(() -> inflict(words[0], Integer.parseInt(words[1]), random));
        Driver.report("ledger", Bustle.ledgerWaits());
      }
    }
  }

  private static void inflict(String fault, int amount, Random random) throws Exception {
    switch (fault) {
      case "loaders":
        CodeFaults.churnLoaders(amount);
        break;
      case "redefine":
        CodeFaults.redefine(amount);
        break;
      case "deoptimise":
        CodeFaults.deoptimise(amount);
        break;
      case "overflow":
        ThreadFaults.overflow(amount, random);
        break;
      case "threads":
        ThreadFaults.crowd(amount);
        break;
      case "churn":
        ThreadFaults.churn(amount, random);
        break;
      case "stop":
        ThreadFaults.stop(amount, random);
        break;
      case "virtual":
        ThreadFaults.virtual(amount);
        break;
      case "pressure":
        ResourceFaults.crowdHeap(amount);
        break;
      case "full-heap":
        ResourceFaults.fillHeap(amount);
        break;
      case "descriptors":
        ResourceFaults.exhaustDescriptors(amount);
        break;
      case "children":
        ResourceFaults.startChildren(amount);
        break;
      case "malloc":
        ResourceFaults.allocateNatively(amount);
        break;
      case "libraries":
        ResourceFaults.churnLibraries(amount);
        break;
      case "bustle":
        Thread.sleep(amount);
        break;
      case "exit":
        Thread.sleep(random.nextInt(amount));
        System.exit(0);
        break;
      case "halt":
        Thread.sleep(random.nextInt(amount));
        Runtime.getRuntime().halt(0);
        break;
      default:
        throw new IllegalArgumentException(fault);
    }
  }
}
