// A streaming call's way to its client, and the limits on such calls.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <atomic>
#include <chrono>
#include <set>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "daemon/api/stream_limits.h"
#include "daemon/calls/calls.h"

namespace jvmtap::daemon {

absl::Status Encode(const google::protobuf::Message& message, grpc::ByteBuffer& bytes);

class GrpcStream;

// The streams of one listener. Any thread may call.
class OpenStreams {
 public:
  explicit OpenStreams(StreamLimits limits) : limits_(limits) {}

  // Runs `answer` with a stream on `writer`, which ends early at a limit or when `allowed` fails.
  absl::Status Run(grpc::ServerContext& context, grpc::ServerWriter<grpc::ByteBuffer>& writer,
                   const std::string& caller, const std::function<absl::Status()>& allowed,
                   const std::function<absl::Status(ReplyStream&)>& answer);
  // A blocked write can be ended only from outside.
  void CancelStalled();
  void Stop() { stopping_.Notify(); }

 private:
  friend class GrpcStream;

  const StreamLimits limits_;
  absl::Notification stopping_;
  absl::Mutex mutex_;
  std::set<GrpcStream*> open_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace jvmtap::daemon
