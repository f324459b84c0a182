// Which JVMs a question to many daemons is about.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "jvmtap/v1/jvm.pb.h"

namespace jvmtap::fleet {

class LabelSelector {
 public:
  // Each text is terms with commas between: KEY=VALUE or KEY:VALUE, KEY!=VALUE, or KEY alone.
  static absl::StatusOr<LabelSelector> Parse(const std::vector<std::string>& texts);

  // Whether it satisfies every term.
  bool Matches(const v1::Jvm& jvm) const;

 private:
  struct Term {
    std::string key;
    std::string relation;
    std::string value;
  };

  std::vector<Term> terms_;
};

bool HasEnded(const v1::Jvm& jvm);

// Keeps, of one daemon's JVMs, those that lived in the range. If it has no start, a JVM that has
// ended is kept only until another of its name starts, as a name means its newest run.
void KeepRunsIn(const v1::TimeRange& range, std::vector<v1::Jvm>& oldest_first);

}  // namespace jvmtap::fleet
