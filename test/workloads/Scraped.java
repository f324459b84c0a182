import java.lang.management.BufferPoolMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Gives every metric something to show, as it is told, and says what its MXBeans say. */
public final class Scraped {
  private static final List<Object> KEPT = new ArrayList<>();
  private static final Object[] RING = new Object[256];

  private static final class Ledger {}

  public static void main(String[] args) throws Exception {
    KEPT.add(ByteBuffer.allocateDirect(3 << 20));
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      int number = words.length > 1 ? Integer.parseInt(words[1]) : 0;
      switch (words[0]) {
        case "contend":
          contend(new Ledger(), number);
          break;
        case "classes":
          // An array of each dimension is a class of its own.
          for (int i = number; i < number + 10; i++) {
            contend(Array.newInstance(int.class, new int[i]), Integer.parseInt(words[2]));
          }
          break;
        case "deadlock":
          deadlock();
          break;
        case "churn":
          churn(number);
          break;
        case "keep":
          keep(number);
          break;
        case "gc":
          System.gc();
          break;
        default:
          reportBeans();
      }
    }
  }

  private static void contend(Object lock, int millis) throws InterruptedException {
    Thread waiter;
    synchronized (lock) {
      waiter = Driver.start("waiter", () -> queueUp(lock));
      Driver.await(waiter, Thread.State.BLOCKED);
      hoard(millis);
    }
    waiter.join();
  }

  private static void hoard(int millis) throws InterruptedException {
    Thread.sleep(millis);
  }

  private static void queueUp(Object lock) {
    synchronized (lock) {
      RING[0] = lock;
    }
  }

  private static void deadlock() {
    Object[] locks = {new Object(), new Object()};
    CountDownLatch bothHold = new CountDownLatch(2);
    for (int i = 0; i < 2; i++) {
      int own = i;
      Driver.start("diner-" + i, () -> dine(locks[own], locks[1 - own], bothHold));
    }
  }

  private static void dine(Object own, Object other, CountDownLatch bothHold) throws Exception {
    synchronized (own) {
      bothHold.countDown();
      bothHold.await();
      queueUp(other);
    }
  }

  private static void churn(int megabytes) {
    for (int i = 0; i < megabytes << 10; i++) {
      RING[i % RING.length] = new byte[1 << 10];
    }
  }

  private static void keep(int megabytes) {
    for (int i = 0; i < megabytes << 6; i++) {
      KEPT.add(new byte[16 << 10]);
    }
  }

  /** One line of NAME[/LABEL]=VALUE with semicolons between. */
  private static void reportBeans() {
    StringBuilder out = new StringBuilder();
    usage(out, "jvm_memory", "heap", ManagementFactory.getMemoryMXBean().getHeapMemoryUsage());
    usage(
        out, "jvm_memory", "nonheap", ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage());
    long inHeapPools = 0;
    for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
      inHeapPools += pool.getType() == MemoryType.HEAP ? pool.getUsage().getUsed() : 0;
      usage(out, "jvm_memory_pool", pool.getName(), pool.getUsage());
    }
    // Under G1, JDK 8's bean for the whole heap leaves out eden, unlike its beans for the pools.
    if (System.getProperty("java.specification.version").equals("1.8")) {
      add(out, "jvm_memory_used_bytes/heap", inHeapPools);
    }
    for (GarbageCollectorMXBean gc : ManagementFactory.getGarbageCollectorMXBeans()) {
      add(out, "jvm_gc_collection_seconds_count/" + gc.getName(), gc.getCollectionCount());
      add(out, "jvm_gc_collection_seconds_sum/" + gc.getName(), gc.getCollectionTime() / 1e3);
    }
    for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
      add(out, "jvm_buffer_pool_used_bytes/" + pool.getName(), pool.getMemoryUsed());
      add(out, "jvm_buffer_pool_capacity_bytes/" + pool.getName(), pool.getTotalCapacity());
      add(out, "jvm_buffer_pool_used_buffers/" + pool.getName(), pool.getCount());
    }
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    add(out, "jvm_threads_current", threads.getThreadCount());
    add(out, "jvm_threads_daemon", threads.getDaemonThreadCount());
    add(out, "jvm_threads_peak", threads.getPeakThreadCount());
    add(out, "jvm_threads_started_total", threads.getTotalStartedThreadCount());
    add(out, "jvm_threads_deadlocked", length(threads.findDeadlockedThreads()));
    add(out, "jvm_threads_deadlocked_monitor", length(threads.findMonitorDeadlockedThreads()));
    for (Thread.State state : Thread.State.values()) {
      add(out, "jvm_threads_state/" + state,
          Thread.getAllStackTraces().keySet().stream().filter(t -> t.getState() == state).count());
    }
    java.lang.management.ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
    add(out, "jvm_classes_currently_loaded", classes.getLoadedClassCount());
    add(out, "jvm_classes_loaded_total", classes.getTotalLoadedClassCount());
    add(out, "jvm_classes_unloaded_total", classes.getUnloadedClassCount());
    add(out, "jvm_compilation_time_seconds_total",
        ManagementFactory.getCompilationMXBean().getTotalCompilationTime() / 1e3);
    add(out,
        "jvm_runtime_info/" + System.getProperty("java.runtime.name") + "/"
            + System.getProperty("java.vm.vendor") + "/"
            + System.getProperty("java.runtime.version"),
        1);
    com.sun.management.UnixOperatingSystemMXBean os =
        (com.sun.management.UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    add(out, "process_cpu_seconds_total", os.getProcessCpuTime() / 1e9);
    add(out, "process_open_fds", os.getOpenFileDescriptorCount());
    add(out, "process_max_fds", os.getMaxFileDescriptorCount());
    add(out, "process_virtual_memory_bytes", os.getCommittedVirtualMemorySize());
    add(out, "process_start_time_seconds",
        ManagementFactory.getRuntimeMXBean().getStartTime() / 1e3);
    Driver.report("beans", out);
  }

  private static void usage(StringBuilder out, String prefix, String label, MemoryUsage usage) {
    add(out, prefix + "_used_bytes/" + label, usage.getUsed());
    add(out, prefix + "_committed_bytes/" + label, usage.getCommitted());
    add(out, prefix + "_max_bytes/" + label, usage.getMax());
    add(out, prefix + "_init_bytes/" + label, usage.getInit());
  }

  private static void add(StringBuilder out, String name, double value) {
    out.append(name).append('=').append(value).append(';');
  }

  private static int length(long[] ids) {
    return ids == null ? 0 : ids.length;
  }
}
