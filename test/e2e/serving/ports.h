// Talking to a daemon's TCP ports as its users do.
#pragma once

#include <re2/re2.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "absl/strings/str_split.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {

inline const Words kWithHttp = {"--http", "127.0.0.1:0"};

// `what` is "the API" or "HTTP".
inline std::string AddressOf(Rig& rig, const std::string& what) {
  std::string port;
  if (!RE2::PartialMatch(rig.daemon().err(), "serving " + what + R"( on port (\d+))", &port))
    throw std::runtime_error("the daemon does not serve " + what);
  return "127.0.0.1:" + port;
}

inline std::string UrlOf(Rig& rig, const std::string& path) {
  return "http://" + AddressOf(rig, "HTTP") + path;
}

// As a deployment does it: all at once.
inline void ReplaceFile(const std::string& path, const std::string& text) {
  std::ofstream(path + ".new") << text;
  std::filesystem::rename(path + ".new", path);
}

struct Page {
  // 0 if there was no reply.
  int status;
  std::string body;
};

inline Page Get(const std::string& url, const Words& options = {}) {
  const Outcome curl =
      RunToEnd(Join({"curl", "-s", "--noproxy", "*", "-w", "%{stderr}%{http_code}", url}, options));
  return {std::stoi(curl.err), curl.out};
}

// By "NAME/VALUE/VALUE", with the values of the labels besides jvm and jvm_id.
using Samples = std::map<std::string, double>;

inline Samples ParseSamples(const std::string& text) {
  static const RE2 kLabel(R"re((\w+)="((?:[^"\\]|\\.)*)")re");
  Samples samples;
  for (const absl::string_view view : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::string line(view);
    if (line[0] == '#') continue;
    std::string key = line.substr(0, line.find_first_of("{ "));
    re2::StringPiece rest(line);
    for (std::string name, value; RE2::FindAndConsume(&rest, kLabel, &name, &value);)
      key += name == "jvm" || name == "jvm_id" ? "" : "/" + value;
    samples[key] = std::stod(line.substr(line.rfind(' ')));
  }
  return samples;
}

inline double SumOf(const Samples& samples, const std::string& family) {
  double sum = 0;
  for (const auto& [key, value] : samples) sum += key.starts_with(family + "/") ? value : 0;
  return sum;
}

inline Samples Scrape(Rig& rig) { return ParseSamples(Get(UrlOf(rig, "/metrics")).body); }

// Scrapes until `holds`, and gives that scrape.
inline Samples ScrapeUntil(Rig& rig, const std::string& what,
                           const std::function<bool(Samples&)>& holds) {
  Samples samples;
  Eventually(what, [&] {
    absl::SleepFor(absl::Milliseconds(100));
    Samples copy = samples = Scrape(rig);
    return holds(copy);
  });
  return samples;
}

inline std::unique_ptr<Process> StartScraped(const Rig& rig, const Jdk& jdk,
                                             const Words& options = {},
                                             const std::string& agent_options = "") {
  auto jvm =
      rig.Java(jdk, Join(Join({"-Xms64m", "-Xmx128m"}, options), {"Scraped"}), agent_options);
  jvm->Await("ready");
  return jvm;
}

}  // namespace jvmtap::rig
