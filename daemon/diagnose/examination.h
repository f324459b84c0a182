// One diagnosis in the making. It sees a JVM only through the API, so every figure in a finding is
// one that the finding's command shows. One thread uses it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/calls/calls.h"
#include "jvmtap/v1/counters.pb.h"
#include "jvmtap/v1/diagnose.pb.h"
#include "jvmtap/v1/gc.pb.h"
#include "jvmtap/v1/memory.pb.h"
#include "jvmtap/v1/series.pb.h"

namespace jvmtap::daemon {

class Examination {
 public:
  // `reply` has the JVM already.
  Examination(const Calls& calls, v1::TimeRange range, v1::DiagnoseResponse& reply);

  // About this JVM and range.
  template <typename Reply, typename Request>
  absl::StatusOr<Reply> Ask(Request request) const {
    request.set_jvm(reply.jvm().id());
    if constexpr (requires { request.range(); }) {
      if (!request.has_range()) *request.mutable_range() = range_;
    }
    return calls_.Call<Reply>(request);
  }
  // Its values at about `points` times; empty if there is no such counter.
  std::vector<double> SeriesOf(const std::string& counter, uint32_t points,
                               const v1::TimeRange& range) const;

  // At the end of the range.
  std::optional<int64_t> Number(const std::string& counter) const;
  // Per second, and in nanoseconds for a time.
  std::optional<double> Rate(const std::string& counter) const;

  // `command` is such as "locks --waits"; the JVM and the range are added.
  v1::Finding& Add(v1::FindingKind kind, double severity, const std::string& title,
                   const std::string& cost, const std::string& advice, const std::string& command);
  bool Found(v1::FindingKind kind) const;
  void NotChecked(const std::string& what, absl::string_view why);
  // Says so if a reply covers none of the range, or lacks its beginning or end. Returns whether it
  // has any.
  bool Covers(const std::string& what, const v1::TimeRange& covered);

  const v1::TimeRange& range() const { return range_; }

  v1::DiagnoseResponse& reply;
  // Several checks need these.
  absl::StatusOr<v1::GetCountersResponse> counters;
  absl::StatusOr<v1::GetGcResponse> gc;
  absl::StatusOr<v1::GetMemoryResponse> memory;

 private:
  const v1::Counter* Find(const std::string& counter) const;

  const Calls& calls_;
  const v1::TimeRange range_;
};

// `ns` divided by the length of the range.
double ShareOf(double ns, const v1::TimeRange& range);

void CheckLocks(Examination& jvm);
void CheckMemory(Examination& jvm);
// After CheckMemory, since a leak explains promotion.
void CheckCollector(Examination& jvm);
void CheckRuntime(Examination& jvm);
// For a JVM that has ended.
v1::Ending EndingOf(const Examination& jvm);

}  // namespace jvmtap::daemon
