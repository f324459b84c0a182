#include <fnmatch.h>

#include <algorithm>

#include "daemon/serve/calls.h"
#include "daemon/serve/replies.h"

namespace jvmtap::daemon {

absl::Status Answer(Jvm& jvm, const v1::GetCountersRequest& request,
                    v1::GetCountersResponse& reply) {
  std::vector<PerfCounter> counters;
  {
    const absl::MutexLock lock(&jvm.mutex);
    if (!jvm.counters.ok())
      return NoData(jvm, "counters", wire::v1::FEATURE_PERF_DATA, jvm.counters.status());
    *reply.mutable_jvm() = jvm.Describe();
    counters = *jvm.counters;
  }
  std::ranges::sort(counters, {}, &PerfCounter::name);
  for (const PerfCounter& counter : counters) {
    const auto matches = [&](const std::string& glob) {
      return fnmatch(glob.c_str(), counter.name.c_str(), 0) == 0;
    };
    if (!request.globs().empty() && std::ranges::none_of(request.globs(), matches)) continue;
    v1::Counter& out = *reply.add_counters();
    out.set_name(counter.name);
    if (const auto* number = std::get_if<int64_t>(&counter.value)) {
      out.set_number(*number);
    } else {
      out.set_text(std::get<std::string>(counter.value));
    }
  }
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon
