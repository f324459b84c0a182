// The names in a JVM are anybody's text. Every command prints them here, in every format.
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "jvmtap/v1/diagnose.pb.h"
#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {
namespace {

// As in Hostile.java.
constexpr char kMember[] =
    "=EVIL\033]0\007\033c\xc2\x9b"
    "2J\xe2\x80\xae\xe2\x81\xa7\r\nEVIL 1\n,=EVIL\"'`$(x)\\";
// An agent's option has no comma.
const std::string kHostileName =
    absl::StrReplaceAll(kMember, {{",", ";"}}) + "/../\033[2J</script>";

Words LinesOf(const std::string& text) { return absl::StrSplit(text, '\n', absl::SkipEmpty()); }

void ExpectInert(const std::string& text) {
  static const RE2 kHarmful(
      R"(([\x00-\x09\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]|(?:^|\n)EVIL))");
  std::string found;
  EXPECT_FALSE(RE2::PartialMatch(text, kHarmful, &found))
      << ::testing::PrintToString(found) << " in\n"
      << ::testing::PrintToString(text.substr(0, 2000));
  EXPECT_TRUE(RE2::FullMatch(text, "(?s).*")) << "it is not UTF-8";
}

// As a spreadsheet reads it: quotes count only at the start of a cell.
std::vector<Words> CellsOf(const std::string& csv, char separator) {
  std::vector<Words> rows;
  const RE2 cell(
      absl::StrReplaceAll(R"re((?:"((?:[^"]|"")*)")?([^,]*),)re", {{",", {&separator, 1}}}));
  for (std::string line : LinesOf(csv)) {
    line += separator;
    re2::StringPiece rest(line);
    rows.emplace_back();
    for (std::string quoted, bare; RE2::Consume(&rest, cell, &quoted, &bare);)
      rows.back().push_back(quoted + bare);
  }
  return rows;
}

void ExpectWellFormed(const std::string& format, const std::string& out) {
  if (format == "csv") {
    const std::vector<Words> rows = CellsOf(out, ',');
    for (const Words& row : rows) EXPECT_EQ(row.size(), rows[0].size()) << out;
    for (const char separator : {',', ';'}) {
      for (const Words& row : CellsOf(out, separator))
        EXPECT_THAT(row, Not(Contains(::testing::ContainsRegex("^ *=")))) << separator;
    }
  } else if (format == "json") {
    // A stream has one document on each line.
    for (const std::string& document : out.starts_with("{\n") ? Words{out} : LinesOf(out)) {
      google::protobuf::Struct parsed;
      EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(document, &parsed).ok()) << document;
    }
  } else if (format == "folded") {
    // A thread's name has a semicolon before these.
    EXPECT_THAT(out, Not(HasSubstr(";=EVIL\\x1b[")));
    for (const std::string& line : LinesOf(out))
      EXPECT_TRUE(RE2::FullMatch(line, R"(.+ \d+)")) << line;
  } else if (format == "html") {
    EXPECT_THAT(out, Not(HasSubstr("\\u0000</script>")));
    EXPECT_THAT(out, Not(HasSubstr("[2J</script>")));
  }
}

class HostileNames : public ::testing::Test {
 protected:
  HostileNames() {
    jvm->Await("ready");
    Eventually("the deadlock",
               [&] { return rig.Cli({"deadlocks"}).out.find("Deadlock 1") != std::string::npos; });
  }

  // In a directory of its own, for the commands that write a file.
  Outcome Run(const Words& arguments) const {
    const ScratchDirectory dir;
    return RunToEnd(
        Join({"env", "-C", dir.path(), Installed("bin/jvmtap"), "--dir", rig.dir()}, arguments));
  }

  // All that --help lists, such as "memory diff".
  Words Commands(const Words& parent = {}) const {
    std::string list;
    RE2::PartialMatch(rig.Cli(Join(parent, {"--help"})).out, "(?s)Subcommands:(.*?)\n\n", &list);
    Words all;
    re2::StringPiece rest(list);
    for (std::string name; RE2::FindAndConsume(&rest, "\n  ([a-z-]+)", &name);) {
      all.push_back(absl::StrJoin(Join(parent, {name}), " "));
      all = Join(all, Commands(Join(parent, {name})));
    }
    return all;
  }

  // Returns whether any of the names was shown.
  bool ExpectTextInEveryFormat(const Words& command) const {
    bool has_names = false;
    for (const std::string format : {"table", "json", "csv", "folded", "html"}) {
      SCOPED_TRACE(::testing::PrintToString(command) + " as " + format);
      const Outcome outcome = Run(Join({"--format", format}, command));
      ExpectInert(outcome.err);
      if (format == "folded" && outcome.exit_status == 2) break;
      // The others may be refused, as when a label is taken by now.
      if (format == "table") {
        EXPECT_EQ(outcome.exit_status, 0) << outcome.err;
      }
      if (format != "html") ExpectInert(outcome.out);
      ExpectWellFormed(format, outcome.out);
      has_names = has_names || absl::StrContains(outcome.out + outcome.err, "EVIL");
    }
    return has_names;
  }

  const Jdk jdk = Jdks().back();
  Rig rig{Join(kWithHttp, {"--max-pauses-per-minute", "100"})};
  const std::unique_ptr<Process> jvm = rig.Java(
      jdk, {"-Xmx64m", "-XX:NativeMemoryTracking=summary", "Hostile", kHostileName},
      absl::StrCat("watches=on,name=", kHostileName, ",label=", kHostileName, ":", kHostileName));
};

TEST_F(HostileNames, StayTextInEveryCommand) {
  const std::string target = absl::StrCat(kMember, ".", kMember);
  const std::string pid = absl::StrCat(jvm->pid());
  const std::string report = rig.dir() + "/nmt.txt";
  ReplaceFile(report, absl::StrCat("Native Memory Tracking:\n\nTotal: reserved=2KB, committed=1KB\n"
                                   "-  =EVIL\033c\xe2\x80\xae (reserved=2KB, committed=1KB)\n"));
  Eventually("the first baseline",
             [&] { return rig.Cli({"memory", "show", "startup"}).exit_status == 0; });
  // Any other command is run without arguments, so a new one is covered or fails this test.
  const std::map<std::string, std::vector<Words>> arguments = {
      {"attach", {{pid}}},
      {"counters", {{}, {"--long"}, {"--classes"}}},
      {"diagnose", {{}, {"--all"}, {"--all", "--per-jvm"}}},
      {"events disable", {{"class-load"}}},
      {"events enable", {{"class-load"}}},
      {"events reset", {{"class-load"}}},
      {"events tail", {{"thread-start", "--count", "1", "--stacks"}}},
      {"gc", {{}, {"--all"}, {"--against", pid}}},
      {"locks",
       {{},
        {"--longest"},
        {"--all"},
        {"--against", pid},
        {"--by", "lock,waiter-thread,waiter-frame,owner-thread,owner-frame"},
        {"--by", "lock-class,waiter-pool,waiter-stack,owner-pool,owner-stack"}}},
      {"memory", {{}, {"--all"}, {"--against", pid}}},
      {"memory allocations", jdk.major >= 11 ? std::vector<Words>{{"--for", "1h", "--no-wait"}, {}}
                                             : std::vector<Words>{}},
      {"memory baseline", {{"first", "--classes"}, {"second"}}},
      {"memory delete", {{"second"}}},
      {"memory diff", {{pid, "startup", "first"}}},
      {"memory import", {{report, pid}}},
      {"memory show", {{"first", "--show", "classes", "--limit", "0", "--threshold", "0"}}},
      {"ps", {{}, {"--all"}}},
      {"stat", {{"-gccause"}}},
      {"threads", {{}, {"--dump"}}},
      {"watch field", {{target, "--count", "1", "--stacks"}}},
      {"watch method", {{target, "--count", "1", "--summary"}}},
      // These print nothing of a JVM's. The dashboard's pages have a test in a browser.
      {"copy-agent", {}},
      {"dashboard", {}},
      {"run", {}},
      {"watch", {}}};
  std::set<std::string> without_names;
  const Words commands = Commands();
  for (const std::string& command : commands) {
    const auto given = arguments.find(command);
    for (const Words& more : given != arguments.end() ? given->second : std::vector<Words>(1)) {
      if (!ExpectTextInEveryFormat(Join(absl::StrSplit(command, ' '), more)))
        without_names.insert(command);
    }
  }
  for (const auto& [command, unused] : arguments) EXPECT_THAT(commands, Contains(command));
  EXPECT_THAT(without_names, ::testing::IsSubsetOf({"memory delete", "stat"}));

  for (const Words& wrong : std::vector<Words>{{"status", "nobody"},
                                               {"status", "not" + kHostileName + "\x9b"},
                                               {"memory", "show", kHostileName, kHostileName},
                                               {"watch", "field", target + kMember},
                                               {"ps", kHostileName}}) {
    const Outcome outcome = Run(wrong);
    EXPECT_NE(outcome.exit_status, 0);
    ExpectInert(outcome.err);
  }
  jvm->Finish();
  std::string log;
  Eventually("the post-mortem",
             [&] { return (log = rig.daemon().err()).find("jvm ended") != std::string::npos; });
  EXPECT_THAT(log, HasSubstr("=EVIL\\x1b]0\\x07"));
  ExpectInert(log);
  for (const std::string& line : LinesOf(log))
    EXPECT_THAT(line, ::testing::ContainsRegex("^(2...-..-..T|\\{\")"));
}

TEST_F(HostileNames, StayTextInTopMetricsAndAdvice) {
  Process top({"script", "-qec",
               absl::StrCat(Installed("bin/jvmtap"), " --dir ", rig.dir(), " top"), "/dev/null"});
  size_t seen = 0;
  for (const auto& [key, sign] :
       {std::pair("", "WORST FINDING"), {"d", "   try   "}, {"l", "lock"}, {"t", "threads"}}) {
    if (*key != '\0') top.Say(key);
    Eventually(sign, [&] {
      const std::string screen = top.out().substr(seen);
      return RE2::PartialMatch(screen, absl::StrCat("\x1b\\[([4-9]|\\d\\d);1H[^\n]*?", sign)) &&
             absl::StrContains(screen, "EVIL");
    });
    seen = top.out().size();
  }
  top.Say("q");
  EXPECT_EQ(top.Finish(), 0);
  std::string screens = top.out();
  // Its own sequences.
  RE2::GlobalReplace(&screens, "\x1b\\[(\\?\\d+[hl]|\\d+;1H|2K|[07]m)|\r\n$", "");
  ExpectInert(screens);

  std::string metrics;
  Eventually("the lock's series", [&] {
    return absl::StrContains(metrics = Get(UrlOf(rig, "/metrics")).body, "lock_class=\"=EVIL");
  });
  ExpectInert(metrics);
  ReplaceFile(rig.dir() + "/metrics", metrics);
  // Status 3 is for advice on style.
  const Outcome promtool =
      RunToEnd({"sh", "-c", "promtool check metrics < " + rig.dir() + "/metrics"});
  EXPECT_THAT(promtool.exit_status, ::testing::AnyOf(0, 3)) << promtool.err;
  const Page refusal = Get(UrlOf(rig, "/debug/pprof/mutex?jvm=%1b%0aEVIL"));
  EXPECT_EQ(refusal.status, 404);
  ExpectInert(refusal.body);

  const auto diagnosis = rig.Call<v1::DiagnoseResponse>(v1::DiagnoseRequest());
  ASSERT_FALSE(diagnosis.findings().empty());
  for (const v1::Finding& finding : diagnosis.findings()) {
    // Under a CPU quota, the tests are throttled.
    if (finding.kind() == v1::FINDING_KIND_CPU_THROTTLING) continue;
    ASSERT_THAT(finding.command(), ::testing::MatchesRegex("jvmtap [-a-zA-Z0-9 ,:]+"));
    EXPECT_EQ(Run(absl::StrSplit(finding.command().substr(7), ' ')).exit_status, 0)
        << finding.command();
  }
}

}  // namespace
}  // namespace jvmtap::rig
