#include "client/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "proto/conventions.h"
#include "proto/services.h"

namespace jvmtap {
namespace {

using google::protobuf::Message;
using grpc::internal::RpcMethod;

absl::StatusOr<std::string> PathOfCall(const Message& request, const Message& reply) {
  const google::protobuf::MethodDescriptor* method = MethodTaking(request.GetDescriptor());
  if (method != nullptr && method->output_type() == reply.GetDescriptor())
    return MethodPath(*method);
  return absl::InvalidArgumentError(
      absl::StrCat("no call takes ", request.GetTypeName(), " and gives ", reply.GetTypeName()));
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace

std::string DefaultAddress() { return "unix:" + DefaultRunDirectory() + kApiSocketName; }

Client::Client(const std::string& address, absl::Duration timeout)
    : address_(address), timeout_(timeout) {
  if (address.starts_with("unix:") || address.find('/') != std::string::npos) {
    address_ = socket_path_ = std::string(absl::StripPrefix(address, "unix:"));
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Otherwise http_proxy would also be used for sockets and loopback.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // So that a new client does not inherit an earlier one's wait before reconnecting.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  channel_ =
      grpc::CreateCustomChannel(socket_path_.empty() ? address : UnixSocketAddress(socket_path_),
                                grpc::InsecureChannelCredentials(), arguments);
}

// Anyone can make the default directory in /tmp, and so pose as the daemon.
absl::Status Client::CheckSocketOwner() const {
  struct stat socket{};
  if (socket_path_.empty()) return absl::OkStatus();
  if (stat(socket_path_.c_str(), &socket) != 0) {
    return errno == ENOENT ? Explain(absl::UnavailableError(""))
                           : absl::ErrnoToStatus(errno, "cannot reach " + address_);
  }
  if (socket_path_.starts_with(FallbackRunDirectory() + "/") && socket.st_uid != geteuid() &&
      socket.st_uid != 0) {
    return absl::PermissionDeniedError(
        absl::StrCat(address_, " belongs to user ", socket.st_uid,
                     ", not to you: set JVMTAP_DIR to a directory of your own"));
  }
  return absl::OkStatus();
}

absl::Status Client::Explain(absl::Status status) const {
  if (absl::IsUnavailable(status)) {
    return absl::UnavailableError(absl::StrCat("no daemon answers at ", address_,
                                               ": start jvmtapd, or use jvmtap run -- java ..."));
  }
  if (absl::IsDeadlineExceeded(status)) {
    return absl::DeadlineExceededError(absl::StrCat(
        "the daemon at ", address_, " did not answer within ", absl::FormatDuration(timeout_)));
  }
  return status;
}

absl::Status Client::Call(const Message& request, Message& reply) const {
  const absl::StatusOr<std::string> path = PathOfCall(request, reply);
  if (!path.ok()) return path.status();
  if (absl::Status status = CheckSocketOwner(); !status.ok()) return status;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + absl::ToChronoMilliseconds(timeout_));
  return Explain(FromGrpc(grpc::internal::BlockingUnaryCall(
      channel_.get(), RpcMethod(path->c_str(), RpcMethod::NORMAL_RPC), &context, request, &reply)));
}

absl::Status Client::Stream(const Message& request, Message& reply,
                            const std::function<bool()>& receive) const {
  const absl::StatusOr<std::string> path = PathOfCall(request, reply);
  if (!path.ok()) return path.status();
  if (absl::Status status = CheckSocketOwner(); !status.ok()) return status;
  grpc::ClientContext context;
  const std::unique_ptr<grpc::ClientReader<Message>> reader(
      grpc::internal::ClientReaderFactory<Message>::Create(
          channel_.get(), RpcMethod(path->c_str(), RpcMethod::SERVER_STREAMING), &context,
          request));
  while (reader->Read(&reply)) {
    if (receive()) continue;
    context.TryCancel();
    reader->Finish();
    return absl::OkStatus();
  }
  return Explain(FromGrpc(reader->Finish()));
}

}  // namespace jvmtap
