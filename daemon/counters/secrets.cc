#include "daemon/counters/secrets.h"

#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace jvmtap::daemon {
namespace {

constexpr char kMask[] = "***";

// The JVM joins its options with spaces, so a value that contains one looks like several options.
// Hence only what is known to be an option is shown.
std::string MaskOptions(const std::string& options) {
  static const RE2 kWithSecret(
      R"((?s)((?:-D|-agentlib:|-agentpath:|-javaagent:)[^=]*=|-Xrun[^:]*:|(?:-XX:)?On\w*Error=).*)",
      RE2::Latin1);
  static const RE2 kHarmless(
      R"(-XX:[+-]?\w+(?:=.*)?|-X[a-z].*|-(?:D|agentlib:|agentpath:|javaagent:)[^=]*|-verbose(?::\w+)?|)"
      R"(-(?:server|client|[de]s?a)|--(?:add|enable|module|patch|illegal)-.*)",
      RE2::Latin1);
  std::vector<std::string> shown;
  for (const std::string& word :
       std::vector<std::string>(absl::StrSplit(options, ' ', absl::SkipEmpty()))) {
    std::string prefix;
    if (RE2::FullMatch(word, kWithSecret, &prefix)) {
      shown.push_back(prefix + kMask);
    } else if (RE2::FullMatch(word, kHarmless)) {
      shown.push_back(word);
    } else if (shown.empty() || !shown.back().ends_with(kMask)) {
      shown.emplace_back(kMask);
    }
  }
  return absl::StrJoin(shown, " ");
}

}  // namespace

void MaskSecrets(std::vector<PerfCounter>& counters) {
  for (PerfCounter& counter : counters) {
    auto* text = std::get_if<std::string>(&counter.value);
    if (text == nullptr) continue;
    if (counter.name == "java.rt.vmArgs" || counter.name == "java.rt.vmFlags") {
      *text = MaskOptions(*text);
    } else if (counter.name.starts_with("sun.management.JMXConnectorServer.") &&
               counter.name.ends_with("ddress")) {
      // Whoever knows the local connector's address can run code in the JVM.
      *text = kMask;
    } else if (counter.name == "sun.rt.javaCommand") {
      const size_t space = text->find(' ');
      if (space != std::string::npos) *text = absl::StrCat(text->substr(0, space + 1), kMask);
    }
  }
}

}  // namespace jvmtap::daemon
