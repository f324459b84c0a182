import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Threads that are odd in name or number, one command at a time. */
public final class Oddities {
  private static final String SMILE = "\ud83d\ude00";

  public static void main(String[] args) throws Exception {
    Random random = new Random(1);
    while (true) {
      String[] words = Driver.pause("ready").split(" ");
      int count = words.length > 1 ? Integer.parseInt(words[1]) : 0;
      switch (words[0]) {
        case "hold":
          block(Guard.of("monitor"), "first",
              () -> block(Guard.of("lock"), "second", Oddities::hold));
          break;
        case "sleepers":
          for (int i = 0; i < count; i++) {
            Driver.start("sleeper-" + i, () -> Thread.sleep(Long.MAX_VALUE));
          }
          break;
        case "names":
          for (int i = 0; i < count; i++) {
            String word = Long.toString(random.nextLong(), 36);
            block(Guard.of("monitor"), i % 2 == 0 ? "order-" + i : "guest-" + word, () -> {});
          }
          break;
        case "unicode":
          blockAll(oddNames(), Oddities::hold);
          break;
        default:
          return;
      }
    }
  }

  private static List<String> oddNames() {
    List<String> names = new ArrayList<>();
    names.add("smile-" + SMILE);
    names.add("nul-\0-half-\ud83d-other-\ude00");
    // Whatever the limit is, one of these is cut inside a character.
    String endless = new String(new char[3000]).replace("\0", SMILE);
    for (String start : new String[] {"a", "ab", "abc", "abcd"}) {
      names.add(start + endless);
    }
    return names;
  }

  private static void hold() {
    Driver.pause("holding");
  }

  private static void blockAll(List<String> names, Driver.Task last) throws Exception {
    if (names.isEmpty()) {
      last.run();
    } else {
      block(
          Guard.of("monitor"), names.get(0), () -> blockAll(names.subList(1, names.size()), last));
    }
  }

  /** Runs the task while a thread of this name waits for the guard. */
  private static void block(Guard guard, String name, Driver.Task task) throws Exception {
    Thread[] waiter = new Thread[1];
    guard.hold(() -> {
      waiter[0] = Driver.start(name, () -> queue𝒳(guard));
      while (waiter[0].getState() == Thread.State.RUNNABLE) {
        Thread.yield();
      }
      task.run();
    });
    waiter[0].join();
  }

  private static void queue𝒳(Guard guard) throws Exception {
    guard.hold(() -> {});
  }
}
