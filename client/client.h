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
#include "client/server.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace jvmtap {

// The path of api.sock in the run directory.
std::string DefaultAddress();

class Client {
 public:
  // `address` is HOST:PORT, or a socket's path with or without "unix:". It connects when called.
  explicit Client(const std::string& address, absl::Duration timeout = absl::Seconds(10))
      : Client(Server{address}, timeout) {}
  explicit Client(const Server& server) : Client(server, server.timeout) {}
  Client(Server server, absl::Duration timeout);

  const std::string& address() const { return server_.address; }
  // On the same connection, a client whose calls together end within this time from now.
  Client Within(absl::Duration time) const;

  // On the same connection, a client whose streams fail when a reply is later than the timeout, for
  // those in which the daemon writes at least once a second.
  Client Impatient() const;

  // Makes the call that takes a request of this type.
  template <typename Reply>
  absl::StatusOr<Reply> Call(const google::protobuf::Message& request) const {
    Reply reply;
    if (absl::Status status = Call(request, reply); !status.ok()) return status;
    return reply;
  }

  absl::Status Call(const google::protobuf::Message& request,
                    google::protobuf::Message& reply) const;

  // Hands each reply of a streaming call to `receive`, until that returns false or the stream ends.
  template <typename Reply>
  absl::Status Stream(const google::protobuf::Message& request,
                      const std::function<bool(const Reply&)>& receive) const {
    Reply reply;
    return Stream(request, reply, [&] { return receive(reply); });
  }
  absl::Status Stream(const google::protobuf::Message& request, google::protobuf::Message& reply,
                      const std::function<bool()>& receive) const;

 private:
  absl::Status Prepare(grpc::ClientContext& context) const;
  absl::Status CheckSocketOwner() const;
  absl::Status Explain(absl::Status status) const;

  Server server_;
  // Empty for a TCP address.
  std::string socket_path_;
  absl::Time deadline_ = absl::InfiniteFuture();
  absl::Duration longest_silence_ = absl::InfiniteDuration();
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace jvmtap
