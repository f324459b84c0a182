// A connection to one daemon. Any thread may call. The header is free of gRPC, so that programs
// which use it need only the API's messages:
//
//   const jvmtap::Client client(jvmtap::DefaultAddress());
//   auto reply = client.Call<jvmtap::v1::ListJvmsResponse>(jvmtap::v1::ListJvmsRequest());
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace jvmtap {

namespace v1 {
class WatchRequest;
class WatchResponse;
}  // namespace v1

// The path of api.sock in the run directory.
std::string DefaultAddress();

class Client {
 public:
  // `address` is HOST:PORT, or a socket's path with or without "unix:". It connects when called.
  explicit Client(const std::string& address, absl::Duration timeout = absl::Seconds(10));

  // Makes the call that takes a request of this type.
  template <typename Reply>
  absl::StatusOr<Reply> Call(const google::protobuf::Message& request) const {
    Reply reply;
    if (absl::Status status = Call(request, reply); !status.ok()) return status;
    return reply;
  }

  // Hands each reply to `receive` until that returns false or the stream fails.
  absl::Status Watch(const v1::WatchRequest& request,
                     const std::function<bool(const v1::WatchResponse&)>& receive) const;

 private:
  absl::Status Call(const google::protobuf::Message& request,
                    google::protobuf::Message& reply) const;
  absl::Status CheckSocketOwner() const;
  absl::Status Explain(absl::Status status) const;

  std::string address_;
  // Empty for a TCP address.
  std::string socket_path_;
  absl::Duration timeout_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace jvmtap
