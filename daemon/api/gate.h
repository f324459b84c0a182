// Decides whether a known caller's request may be answered, and keeps the log of control calls. All
// listeners share one. Any thread may call.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <string>

#include "absl/synchronization/mutex.h"
#include "daemon/access/credentials.h"
#include "daemon/calls/calls.h"
#include "proto/pace.h"

namespace jvmtap::daemon {

class Gate {
 public:
  using Message = google::protobuf::Message;
  using Method = google::protobuf::MethodDescriptor;

  static constexpr size_t kLargestRequestBytes = 64 << 10;
  static constexpr size_t kLargestImportBytes = 17 << 20;

  Gate(const Calls& calls, int pauses_per_minute)
      : calls_(calls), pauses_per_minute_(pauses_per_minute) {}

  // Before the request is parsed.
  absl::Status Admit(const Method& method, const absl::StatusOr<Caller>& caller,
                     const std::string& peer, size_t request_bytes);
  // Runs `answer` unless the request would pause a JVM too often.
  absl::Status Pass(const Method& method, const std::string& caller, const Message& request,
                    const std::function<absl::Status()>& answer);

 private:
  absl::Status AnswerWithinPauseLimit(const std::string& selector,
                                      const std::function<absl::Status()>& answer);

  const Calls& calls_;
  const int pauses_per_minute_;
  absl::Mutex mutex_;
  // Those of the last minute, by JVM id.
  std::map<std::string, std::deque<std::chrono::steady_clock::time_point>> pauses_
      ABSL_GUARDED_BY(mutex_);
  Pace refusals_ ABSL_GUARDED_BY(mutex_){1, std::chrono::seconds(1)};
};

}  // namespace jvmtap::daemon
