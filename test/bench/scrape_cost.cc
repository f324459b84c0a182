// Measures a scrape of /metrics, for an idle JVM and for one whose locks are busy. With the class
// path of Prometheus's client_java in JVMTAP_CLIENT_JAVA, that serves the same JVM in turn.
#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kScrapes = 15;
// Two hours of scrapes, for the peer's code to be compiled as it would be by then.
constexpr int kWarmUpScrapes = 480;

struct Exporter {
  const char* name;
  std::string port;
  std::vector<double> times_ms = {};
  std::string text = {};
};

int SeriesIn(const std::string& text) {
  int series = 0;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, "\n[a-z]");) ++series;
  return series;
}

void Measure(const Jdk& jdk, const std::string& peer_class_path, bool busy) {
  Rig rig({"--http", "127.0.0.1:0"});
  const Words peer =
      peer_class_path.empty() ? Words() : Words{"-cp", peer_class_path, "ClientJava"};
  const auto jvm = rig.Java(jdk, Join(Join({"-XX:NativeMemoryTracking=summary", "-Xmn32m"}, peer),
                                      {"Crowd", "200", "512", "4"}));
  std::vector<Exporter> exporters = {{"jvmtap", HttpPortOf(rig)}};
  if (!peer.empty()) exporters.push_back({"client_java", jvm->Await("port")});
  jvm->Await("ready");
  if (busy) jvm->Say("steady 2000");
  rig.Settled();
  OutputOf({"curl", "-sf", "--noproxy", "*", "-H", "Connection: close",
            absl::StrCat("http://127.0.0.1:", exporters.back().port, "/metrics#[1-", kWarmUpScrapes,
                         "]")});
  for (int i = 0; i < kScrapes; ++i) {
    for (Exporter& exporter : exporters) {
      // So that each scrape has new seconds to take in, and finds the caches cold.
      absl::SleepFor(absl::Milliseconds(600));
      Scrape scrape = ScrapeOf(exporter.port);
      exporter.times_ms.push_back(scrape.ms);
      exporter.text = std::move(scrape.text);
    }
  }
  for (const Exporter& exporter : exporters) {
    if (exporter.text.find("jvm_native_memory_committed_bytes") == std::string::npos)
      throw std::runtime_error(absl::StrCat(exporter.name, " left out the JVM's series"));
    PrintCells({busy ? "200 busy threads" : "Idle", exporter.name,
                absl::StrCat(SeriesIn(exporter.text)),
                MedianAndRange(exporter.times_ms, 2, " ms")});
  }
}

void Run() {
  const Jdk jdk = Jdks(17).at(0);
  const ScratchDirectory classes;
  const char* library = std::getenv("JVMTAP_CLIENT_JAVA");
  const std::string peer =
      library != nullptr ? CompileJava(jdk, {"ClientJava"}, library, classes) : "";
  PrintHeadings({"JVM", "Exporter", "Series", "A scrape"});
  for (const bool busy : {false, true}) Measure(jdk, peer, busy);
}

}  // namespace
}  // namespace jvmtap::rig

int main() { return jvmtap::rig::RunBenchmark(jvmtap::rig::Run); }
