// Ends the calls that would keep a server thread for as long as their client pleases: one whose
// reply is not taken, and reflection, which needs no credential. Any thread may call.
#pragma once

#include <grpcpp/support/server_interceptor.h>

#include <list>
#include <memory>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace jvmtap::daemon {

class CallWatch {
 public:
  // Beyond this many, the oldest is ended.
  static constexpr int kMaxReflections = 16;

  explicit CallWatch(absl::Duration reply_time) : reply_time_(reply_time) {}

  // For one server, which must not outlive this.
  std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> NewFactory();
  // To be called every second or so.
  void CancelOverdue();

 private:
  class Watched;
  class Factory;

  const absl::Duration reply_time_;
  absl::Mutex mutex_;
  // Oldest first.
  std::list<Watched*> replying_ ABSL_GUARDED_BY(mutex_);
  std::list<Watched*> reflecting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace jvmtap::daemon
