#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_replace.h"
#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {
namespace {

// A server on loopback that scrapes the targets twice a second, with the shipped rules.
class PrometheusServer {
 public:
  explicit PrometheusServer(const std::string& targets) {
    ReplaceFile(
        dir_.path() + "/config.yml",
        absl::StrCat("global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: [",
                     std::filesystem::absolute("deploy/prometheus/jvmtap.rules.yml").string(),
                     "]\nscrape_configs: [{job_name: jvmtap, static_configs: [{targets: [", targets,
                     "]}]}]\n"));
    process_.emplace(Words{"prometheus", "--config.file=" + dir_.path() + "/config.yml",
                           "--storage.tsdb.path=" + dir_.path() + "/data",
                           "--web.listen-address=127.0.0.1:0"});
    Eventually("Prometheus", [&] {
      const std::string log = process_->err();
      return RE2::PartialMatch(log, R"(Listening on" address=(\S+))", &address_) &&
             absl::StrContains(log, "ready to receive");
    });
  }

  std::string Ask(const std::string& call, const std::string& parameter) const {
    return Get("http://" + address_ + "/api/v1/" + call, {"-G", "--data-urlencode", parameter})
        .body;
  }
  // Whether some series has a value that is a number.
  bool HasData(const std::string& query) const {
    return RE2::PartialMatch(Ask("query", "query=" + query), R"("value":\[[\d.]+,"-?\d)");
  }
  // A scrape that times out takes its series away until the next one.
  void AwaitData(const std::string& query) const {
    Eventually("data for " + query, [&] { return HasData(query); });
  }

 private:
  ScratchDirectory dir_;
  std::optional<Process> process_;
  std::string address_;
};

// The queries of a dashboard's panels, and the selectors and queries of its variables.
Words QueriesIn(const std::string& path) {
  google::protobuf::Struct dashboard;
  if (!google::protobuf::util::JsonStringToMessage(ReadFile(path), &dashboard).ok())
    throw std::runtime_error(path + " is not JSON");
  const auto field = [](const google::protobuf::Value& object, const char* name) {
    return object.struct_value().fields().at(name);
  };
  Words queries;
  for (const auto& panel : dashboard.fields().at("panels").list_value().values()) {
    const auto targets = field(panel, "targets");
    for (const auto& target : targets.list_value().values())
      queries.push_back(field(target, "expr").string_value());
  }
  const auto variables = field(dashboard.fields().at("templating"), "list");
  for (const auto& variable : variables.list_value().values()) {
    if (field(variable, "type").string_value() != "query") continue;
    std::string query = field(variable, "query").string_value();
    RE2::Replace(&query, R"(^label_values\((.*), (\w+)\)$)",
                 R"(count by (\2) (\1) unless on (\2) vector(1))");
    RE2::Replace(&query, "^query_result", "");
    queries.push_back(query);
  }
  return queries;
}

TEST(Prometheus, RulesPassTheirTests) {
  const Outcome outcome =
      RunToEnd({"promtool", "test", "rules", "deploy/prometheus/jvmtap.test.yml"});
  EXPECT_EQ(outcome.exit_status, 0) << outcome.out << outcome.err;
}

TEST(Prometheus, ScrapesDaemonsFillsTheDashboardsAndAlerts) {
  const Jdk jdk = Jdks().back();
  if (jdk.major < 11) GTEST_SKIP() << "some panels need JDK 11";
  Rig shared(kWithHttp);
  Rig beside_exporter(Join(kWithHttp, {"--jvm-metrics", "off"}));
  Rig empty(kWithHttp);
  const PrometheusServer prometheus(absl::StrCat("'", AddressOf(shared, "HTTP"), "', '",
                                                 AddressOf(beside_exporter, "HTTP"), "', '",
                                                 AddressOf(empty, "HTTP"), "'"));
  const Words options = {"-XX:+UseG1GC", "-XX:NativeMemoryTracking=summary"};
  const auto first =
      StartScraped(shared, jdk, options,
                   R"(name=a "b" \c,label=app.kubernetes.io/name:x,label=pool:y,label=1:z)");
  const auto twin = StartScraped(shared, jdk, options, R"(name=a "b" \c)");
  const auto shop = StartScraped(beside_exporter, jdk, options, "name=shop,label=team:checkout");
  Eventually("all three",
             [&] { return prometheus.HasData("sum(up) == 3 and sum(jvmtap_agents) == 3"); });
  prometheus.AwaitData(
      R"(jvm_threads_current{jvm="a \"b\" \\c",app_kubernetes_io_name="x",label_pool="y",label_1="z"})");
  EXPECT_FALSE(prometheus.HasData(R"({__name__=~"(jvm|process)_.*",jvm="shop"})"));

  EXPECT_FALSE(prometheus.HasData(R"(ALERTS{alertname="JvmDeadlock"})"));
  Tell(*shop, "deadlock");
  Eventually("the alert", [&] {
    return prometheus.HasData(
        R"(ALERTS{alertname="JvmDeadlock",alertstate="firing",jvm="shop",team="checkout"})");
  });
  prometheus.AwaitData(R"(count(ALERTS{alertname="JvmDeadlock"}) == 1)");
  prometheus.AwaitData(R"(ALERTS{alertname="JvmtapNoAgent",instance=")" + AddressOf(empty, "HTTP") +
                       "\"}");

  // The dashboards are asked about the JVM that has no jvm_* series.
  const std::string id = beside_exporter.Settled().jvm().id().substr(0, 8);
  const Words queries =
      Join(QueriesIn("deploy/grafana/fleet.json"), QueriesIn("deploy/grafana/jvm.json"));
  EXPECT_GT(queries.size(), 40);
  for (std::string query : queries) {
    absl::StrReplaceAll({{"$job", ".+"},
                         {"$jvm", "shop"},
                         {"$id", id},
                         {"$__rate_interval", "5m"},
                         {"$__range", "1h"}},
                        &query);
    Eventually("data for " + query, [&] {
      if (prometheus.HasData(query)) return true;
      Tell(*shop, "churn 100");
      Tell(*shop, "contend 100");
      return false;
    });
  }
  EXPECT_THAT(prometheus.Ask("rules", "type=alert"), Not(HasSubstr(R"("health":"err")")));
  prometheus.AwaitData(
      R"(jvm_native_memory_committed_bytes{pool="Java Heap"} >= 64 * 1024 * 1024)");

  const ScratchDirectory dir;
  for (Rig* rig : {&shared, &beside_exporter, &empty}) {
    ReplaceFile(dir.path() + "/metrics", Get(UrlOf(*rig, "/metrics")).body);
    const Outcome check =
        RunToEnd({"sh", "-c", "promtool check metrics < " + dir.path() + "/metrics"});
    EXPECT_EQ(check.exit_status, 0) << check.out << check.err;
  }
}

}  // namespace
}  // namespace jvmtap::rig
