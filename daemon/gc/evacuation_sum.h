// The sum of what some young collections did.
#pragma once

#include <cstdint>
#include <map>

#include "daemon/series/stored_forms.h"
#include "jvmtap/v1/gc.pb.h"

namespace jvmtap::daemon {

class EvacuationSum {
 public:
  // Of the young collection before, as far as it is known what became of its survivors.
  using Cohorts = std::map<int, int64_t>;

  // `expected` has, by their age now, the bytes that could have survived.
  void Add(const v1::Evacuation& evacuation, const Cohorts& expected);
  // The tenuring threshold is that of `newer`, if it has one.
  void Absorb(const EvacuationSum& newer);
  void Encode(store::v1::Collections& stored) const;
  void Decode(const store::v1::Collections& stored);

  v1::Evacuation Describe() const;

 private:
  struct AgeSum {
    int64_t bytes = 0;
    int64_t survived_bytes = 0;
    int64_t expected_bytes = 0;
  };

  void AddFigures(const v1::Evacuation& other);

  // Everything but the ages.
  v1::Evacuation figures_;
  int64_t tables_ = 0;
  std::map<int, AgeSum> ages_;
};

}  // namespace jvmtap::daemon
