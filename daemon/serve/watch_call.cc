#include "daemon/serve/subject_calls.h"
#include "jvmtap/v1/service.pb.h"

namespace jvmtap::daemon {

void AddWatchCall(Calls& calls) {
  calls.AddStreaming<v1::WatchRequest>(
      [&calls](const v1::WatchRequest& request, ReplyStream& replies) {
        const absl::Duration interval = request.has_interval()
                                            ? absl::Seconds(request.interval().seconds()) +
                                                  absl::Nanoseconds(request.interval().nanos())
                                            : absl::Seconds(1);
        if (interval < absl::Milliseconds(100) || interval > absl::Hours(1))
          return absl::InvalidArgumentError("the interval must be from 100 ms to an hour");
        while (true) {
          v1::WatchResponse reply;
          absl::Status status;
          if (request.has_jvms()) status.Update(calls.Call(request.jvms(), *reply.mutable_jvms()));
          if (request.has_counters())
            status.Update(calls.Call(request.counters(), *reply.mutable_counters()));
          if (request.has_locks())
            status.Update(calls.Call(request.locks(), *reply.mutable_locks()));
          if (request.has_memory())
            status.Update(calls.Call(request.memory(), *reply.mutable_memory()));
          if (request.has_deadlocks())
            status.Update(calls.Call(request.deadlocks(), *reply.mutable_deadlocks()));
          if (!status.ok() || !replies.Write(reply) || !replies.Sleep(interval)) return status;
        }
      });
}

}  // namespace jvmtap::daemon
