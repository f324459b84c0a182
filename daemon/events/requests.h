// Checks what callers ask of the event service. Each error names the cause.
#pragma once

#include <google/protobuf/duration.pb.h>

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/events/subscriber.h"
#include "jvmtap/v1/events.pb.h"

namespace jvmtap::daemon {

struct DefaultsChange {
  Kinds enable = 0;
  Kinds disable = 0;
  Kinds reset = 0;
  int64_t on_ns = 0;
  // Empty for no limit.
  std::optional<int64_t> off_ns;
  std::string caller;
};

absl::StatusOr<DefaultsChange> ReadDefaultsChange(const v1::SetEventDefaultsRequest& request);
// `peer` is who the daemon takes the caller for.
absl::StatusOr<SubscriptionTerms> ReadTerms(const v1::SubscribeRequest& request,
                                            const std::string& peer);

}  // namespace jvmtap::daemon
