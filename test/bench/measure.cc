#include "test/bench/measure.h"

#include <re2/re2.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"

namespace jvmtap::rig {
namespace {

double NumberIn(const std::string& text, const std::string& pattern) {
  double number = 0;
  RE2::PartialMatch(text, pattern, &number);
  return number;
}

double SumOverThreads(pid_t pid, const std::string& name, const std::string& file,
                      const std::string& pattern) {
  double sum = 0;
  for (const auto& task :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", pid, "/task"))) {
    if (ReadFile(task.path() / "comm").starts_with(name))
      sum += NumberIn(ReadFile(task.path() / file), pattern);
  }
  return sum;
}

}  // namespace

double ProcessCpuNs(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &time);
  return absl::ToDoubleNanoseconds(absl::DurationFromTimespec(time));
}

double ThreadsCpuNs(pid_t pid, const std::string& name) {
  return SumOverThreads(pid, name, "schedstat", R"((\d+))");
}

double WakeUps(pid_t pid) {
  return SumOverThreads(pid, "", "status", R"(\nvoluntary_ctxt_switches:\s+(\d+))");
}

double ProcFigure(pid_t pid, const std::string& file, const std::string& key) {
  return NumberIn(ReadFile(absl::StrCat("/proc/", pid, "/", file)), key + R"(:\s+(\d+))");
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::string MedianAndRange(const std::vector<double>& values, int decimals,
                           const std::string& unit) {
  return absl::StrFormat("%.*f%s (%.*f to %.*f)", decimals, Median(values), unit, decimals,
                         std::ranges::min(values), decimals, std::ranges::max(values));
}

void PrintCells(const Words& cells) { absl::PrintF("| %s |\n", absl::StrJoin(cells, " | ")); }

void PrintHeadings(const Words& cells) {
  absl::PrintF("\n| %s |\n|%s|\n", absl::StrJoin(cells, " | "),
               absl::StrJoin(Words(cells.size(), "---"), "|"));
}

double ElapsedMs(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return absl::ToDoubleMilliseconds(absl::FromChrono(std::chrono::steady_clock::now() - start));
}

double CommandMs(const Words& command, const std::string& expected) {
  std::optional<Process> process;
  const double ms = ElapsedMs([&] {
    process.emplace(command).Say("exit");
    siginfo_t ended{};
    waitid(P_PID, process->pid(), &ended, WEXITED | WNOWAIT);
  });
  if (process->Finish() != 0 || process->out().find(expected) == std::string::npos) {
    throw std::runtime_error(absl::StrCat(absl::StrJoin(command, " "), " did not print '", expected,
                                          "' and succeed: ", process->out(), process->err()));
  }
  return ms;
}

std::string HttpPortOf(Rig& rig) {
  return absl::StrCat(NumberIn(rig.daemon().err(), R"(HTTP on port (\d+))"));
}

Scrape ScrapeOf(const std::string& loopback_port) {
  const Outcome curl =
      RunToEnd({"curl", "-sf", "--noproxy", "*", "http://127.0.0.1:" + loopback_port + "/metrics",
                "-w", "%{stderr}%{time_connect} %{time_total}"},
               {"LC_ALL=C"});
  double connected = 0;
  double done = 0;
  if (curl.exit_status != 0 || !RE2::FullMatch(curl.err, R"((\S+) (\S+))", &connected, &done))
    throw std::runtime_error("a scrape failed: " + curl.err);
  return {1000 * (done - connected), curl.out};
}

std::string CompileJava(const Jdk& jdk, const Words& files, const std::string& libraries,
                        const ScratchDirectory& dir) {
  std::string class_path = absl::StrCat(
      dir.path(), ":", std::filesystem::absolute("test/workloads/workloads.jar").string(), ":",
      libraries);
  Words javac = {jdk.Tool("javac"),
                 "-Xlint:all,-path,-classfile",
                 "-Werror",
                 "-proc:none",
                 "-cp",
                 class_path,
                 "-d",
                 dir.path()};
  for (const std::string& file : files) javac.push_back("test/bench/java/" + file + ".java");
  OutputOf(javac);
  return class_path;
}

double CpuNsPerItem(const Jdk& jdk, const Words& arguments, int64_t items) {
  Process jvm(Join({jdk.Tool("java"), "-cp", WorkloadClassPath()}, arguments));
  // The pause lets background threads finish, so that their work falls into the right phase.
  const auto run = [&](int64_t count) {
    jvm.Say(std::to_string(count));
    jvm.Await("ready");
    absl::SleepFor(absl::Milliseconds(200));
    return ProcessCpuNs(jvm.pid());
  };
  jvm.Await("ready");
  run(kWarmUpItems / 2);
  const double before_ns = run(kWarmUpItems / 2);
  const double ns = (run(items) - before_ns) / static_cast<double>(items);
  if (jvm.Finish() != 0) throw std::runtime_error("the load failed: " + jvm.out() + jvm.err());
  return ns;
}

int RunBenchmark(const std::function<void()>& benchmark) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    benchmark();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace jvmtap::rig
