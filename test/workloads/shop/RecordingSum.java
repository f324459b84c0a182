import java.nio.file.Paths;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** Sums the monitor waits in a flight recording. Arguments: the file, and the monitor's class. */
public final class RecordingSum {
  public static void main(String[] args) throws Exception {
    long count = 0;
    long nanos = 0;
    long longest = 0;
    for (RecordedEvent event : RecordingFile.readAllEvents(Paths.get(args[0]))) {
      if (event.getEventType().getName().equals("jdk.JavaMonitorEnter")
          && event.getClass("monitorClass").getName().equals(args[1])) {
        count++;
        nanos += event.getDuration().toNanos();
        longest = Math.max(longest, event.getDuration().toNanos());
      }
    }
    Driver.report("count", count);
    Driver.report("nanos", nanos);
    Driver.report("longest", longest);
  }
}
