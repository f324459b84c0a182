/** Uses up what the process has, and keeps its native side busy. */
public final class ResourceFaults {
  private static final byte[] PINNED = new byte[16];
  private static volatile Object[] kept;
  private static volatile Object sink;

  private ResourceFaults() {}

  /** Makes garbage beside live data that leaves little room. */
  static void crowdHeap(int megabytes) {
    System.gc();
    Runtime jvm = Runtime.getRuntime();
    long used = jvm.totalMemory() - jvm.freeMemory();
    try {
      for (; used < jvm.maxMemory() * 0.8; used += 4096) {
        kept = new Object[] {kept, new byte[4096]};
      }
      for (int i = 0; i < megabytes * 256; i++) {
        sink = new byte[4096];
      }
    } catch (OutOfMemoryError e) {
      // A concurrent collector has not kept up.
      sink = e;
    }
    kept = null;
  }

  static void fillHeap(int millis) throws InterruptedException {
    Thread.sleep(20);
    // Shenandoah would go on collecting for minutes before it gives up.
    long end = System.nanoTime() + 3_000_000_000L;
    for (int size = 32 << 10; size > 0; size /= 64) {
      try {
        while (System.nanoTime() < end) {
          kept = new Object[] {kept, new byte[size]};
        }
      } catch (OutOfMemoryError e) {
        sink = e;
      }
    }
    try {
      Thread.sleep(millis);
    } catch (OutOfMemoryError e) {
      sink = e;
    }
    kept = null;
    System.gc();
  }

  static void exhaustDescriptors(int millis) throws InterruptedException {
    // Again and again, for those that the agent gives back.
    for (int i = 0; i < millis; i += 10) {
      Abuse.takeDescriptors();
      Thread.sleep(10);
    }
    Abuse.releaseDescriptors();
  }

  static void startChildren(int count) throws Exception {
    for (int i = 0; i < count; i++) {
      Process child = new ProcessBuilder("true").inheritIO().start();
      if (child.waitFor() != 0) {
        throw new IllegalStateException("a child failed");
      }
    }
  }

  static void allocateNatively(int times) {
    for (int i = 0; i < times; i++) {
      try {
        Abuse.allocate(PINNED);
      } catch (IllegalStateException expected) {
        continue;
      }
      throw new AssertionError("a pending exception was lost");
    }
  }

  /** The library allocates under the loader's lock, while other threads need safepoints. */
  static void churnLibraries(int times) throws InterruptedException {
    Thread loader =
        Driver.start("loader", () -> Abuse.loadAndUnload(System.getProperty("library"), times));
    while (loader.isAlive()) {
      allocateNatively(10);
      Thread.getAllStackTraces();
      try {
        unlinked();
      } catch (UnsatisfiedLinkError expected) {
        Thread.sleep(1);
      }
    }
  }

  /** The JVM searches for it at each call, and needs the loader's lock for that. */
  private static native void unlinked();
}
