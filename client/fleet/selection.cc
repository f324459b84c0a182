#include "client/fleet/selection.h"

#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace jvmtap::fleet {

absl::StatusOr<LabelSelector> LabelSelector::Parse(const std::vector<std::string>& texts) {
  static const RE2 kTerm(R"(\s*([^\s:=!]+)\s*(?:(!=|==?|:)\s*(.*?))?\s*)");
  LabelSelector selector;
  for (const std::string& text : texts) {
    for (const absl::string_view part : absl::StrSplit(text, ',')) {
      Term& term = selector.terms_.emplace_back();
      if (!RE2::FullMatch(std::string(part), kTerm, &term.key, &term.relation, &term.value)) {
        return absl::InvalidArgumentError(
            absl::StrCat("'", part, "' is not KEY=VALUE, KEY!=VALUE or KEY"));
      }
    }
  }
  return selector;
}

bool LabelSelector::Matches(const v1::Jvm& jvm) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const auto label = jvm.labels().find(term.key);
    const bool holds =
        label != jvm.labels().end() && (term.relation.empty() || label->second == term.value);
    return holds != (term.relation == "!=");
  });
}

bool HasEnded(const v1::Jvm& jvm) {
  return jvm.state() == v1::JVM_STATE_EXITED || jvm.state() == v1::JVM_STATE_VANISHED;
}

void KeepRunsIn(const v1::TimeRange& range, std::vector<v1::Jvm>& oldest_first) {
  std::map<std::string, google::protobuf::Timestamp> last_start;
  std::erase_if(oldest_first, [&](const v1::Jvm& jvm) {
    if (range.has_until() && jvm.start_time() > range.until()) return true;
    last_start[jvm.name()] = jvm.start_time();
    return false;
  });
  std::erase_if(oldest_first, [&](const v1::Jvm& jvm) {
    const auto end = jvm.start_time() + jvm.uptime();
    return HasEnded(jvm) && end < (range.has_since() ? range.since() : last_start[jvm.name()]);
  });
}

}  // namespace jvmtap::fleet
