#include "client/client.h"

#include <arpa/inet.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>
#include <sys/stat.h>

#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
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

bool IsThisMachine(const std::string& host) {
  in_addr ip{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET);
}

// gRPC wraps the cause of a failed connection in several layers of text.
std::string WhyUnreachable(absl::string_view message, bool uses_tls) {
  const auto says = [&](const char* text) { return absl::StrContains(message, text); };
  if (says("DNS resolution failed")) return "its name is not known";
  if (says("not in peer certificate"))
    return "its certificate is for another name: see --tls-server-name";
  if (says("CERTIFICATE_VERIFY_FAILED") || says("certificate verify failed"))
    return "its certificate has expired or is not from an authority in --tls-ca";
  if (says("Connection refused")) return "the connection was refused: is --listen given there?";
  std::string cause(
      message.substr(message.rfind(": ") == absl::string_view::npos ? 0 : message.rfind(": ") + 2));
  if (says("Failed to connect")) return cause;
  return cause + (uses_tls ? " (it may not speak TLS, or want another --tls-cert)"
                           : " (if it speaks TLS, give --tls-ca)");
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Cancels a stream in which one read takes too long. The time between reads is the caller's.
class Watchdog {
 public:
  Watchdog(grpc::ClientContext& context, absl::Duration patience)
      : thread_([this, &context, patience] {
          for (uint64_t seen = 0; !done_.WaitForNotificationWithTimeout(patience / kLooks);) {
            const uint64_t step = step_;
            looks_ = std::exchange(seen, step) == step && step % 2 == 1 ? looks_ + 1 : 0;
            if (has_cancelled()) return context.TryCancel();
          }
        }) {}
  Watchdog(const Watchdog&) = delete;
  ~Watchdog() { done_.Notify(); }

  template <typename Read>
  auto During(Read read) {
    ++step_;
    auto result = read();
    ++step_;
    return result;
  }
  bool has_cancelled() const { return looks_ == kLooks; }

 private:
  static constexpr int kLooks = 8;

  // Odd during a read.
  std::atomic<uint64_t> step_{0};
  std::atomic<int> looks_{0};
  absl::Notification done_;
  std::jthread thread_;
};

}  // namespace

std::string DefaultAddress() { return "unix:" + DefaultRunDirectory() + kApiSocketName; }

Client::Client(Server server, absl::Duration timeout)
    : server_(std::move(server)), socket_path_(server_.SocketPath()) {
  server_.timeout = timeout;
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Otherwise http_proxy would also be used for sockets and loopback.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // So that a new client does not inherit an earlier one's wait before reconnecting.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  std::shared_ptr<grpc::ChannelCredentials> security = grpc::InsecureChannelCredentials();
  if (!socket_path_.empty()) {
    server_.address = socket_path_;
    server_.credentials = {};
  } else if (const Credentials& own = server_.credentials; own.UsesTls()) {
    security = grpc::SslCredentials({own.tls_ca, own.tls_key, own.tls_cert});
    if (!own.tls_server_name.empty()) arguments.SetSslTargetNameOverride(own.tls_server_name);
  }
  channel_ = grpc::CreateCustomChannel(
      socket_path_.empty() ? "dns:///" + address() : UnixSocketAddress(socket_path_), security,
      arguments);
}

Client Client::Within(absl::Duration time) const {
  Client bounded = *this;
  bounded.server_.timeout = time;
  bounded.deadline_ = absl::Now() + time;
  return bounded;
}

Client Client::Impatient() const {
  Client impatient = *this;
  impatient.longest_silence_ = server_.timeout + absl::Seconds(1);
  return impatient;
}

absl::Status Client::Prepare(grpc::ClientContext& context) const {
  if (!server_.fault.ok()) return server_.fault;
  const Credentials& own = server_.credentials;
  if (own.token.empty()) return CheckSocketOwner();
  if (!own.UsesTls() && !own.trust_network && !IsThisMachine(server_.Host())) {
    return absl::FailedPreconditionError(
        absl::StrCat("the token would travel to ", address(),
                     " in the clear: give --tls-ca, or --trust-network if a mesh encrypts it"));
  }
  context.AddMetadata("authorization", "Bearer " + own.token);
  return absl::OkStatus();
}

// Anyone can make the default directory in /tmp, and so pose as the daemon.
absl::Status Client::CheckSocketOwner() const {
  struct stat socket{};
  if (socket_path_.empty()) return absl::OkStatus();
  if (stat(socket_path_.c_str(), &socket) != 0) {
    return errno == ENOENT ? Explain(absl::UnavailableError(""))
                           : absl::ErrnoToStatus(errno, "cannot reach " + address());
  }
  if (socket_path_.starts_with(FallbackRunDirectory() + "/") && socket.st_uid != geteuid() &&
      socket.st_uid != 0) {
    return absl::PermissionDeniedError(
        absl::StrCat(address(), " belongs to user ", socket.st_uid,
                     ", not to you: set JVMTAP_DIR to a directory of your own"));
  }
  return absl::OkStatus();
}

absl::Status Client::Explain(absl::Status status) const {
  // What a daemon that is connected says is about the call.
  if (absl::IsUnavailable(status) &&
      (status.message().empty() || channel_->GetState(false) != GRPC_CHANNEL_READY)) {
    if (socket_path_.empty()) {
      return absl::UnavailableError(
          absl::StrCat("no daemon answers at ", address(), ": ",
                       WhyUnreachable(status.message(), server_.credentials.UsesTls())));
    }
    return absl::UnavailableError(absl::StrCat("no daemon answers at ", address(),
                                               ": start jvmtapd, or use jvmtap run -- java ..."));
  }
  if (absl::IsCancelled(status) && absl::EqualsIgnoreCase(status.message(), "cancelled"))
    return absl::CancelledError(absl::StrCat("the daemon at ", address(), " broke off the call"));
  if (absl::IsUnauthenticated(status) && server_.credentials.token.empty())
    return absl::UnauthenticatedError(absl::StrCat(status.message(), "; see --token-file"));
  if (absl::IsDeadlineExceeded(status)) {
    return absl::DeadlineExceededError(
        absl::StrCat("the daemon at ", address(), " did not answer within ",
                     absl::FormatDuration(absl::Ceil(server_.timeout, absl::Milliseconds(100)))));
  }
  return status;
}

absl::Status Client::Call(const Message& request, Message& reply) const {
  if (server_.stand_in) return server_.stand_in(request, reply);
  const absl::StatusOr<std::string> path = PathOfCall(request, reply);
  if (!path.ok()) return path.status();
  grpc::ClientContext context;
  if (absl::Status status = Prepare(context); !status.ok()) return status;
  context.set_deadline(absl::ToChronoTime(std::min(deadline_, absl::Now() + server_.timeout)));
  return Explain(FromGrpc(grpc::internal::BlockingUnaryCall(
      channel_.get(), RpcMethod(path->c_str(), RpcMethod::NORMAL_RPC), &context, request, &reply)));
}

absl::Status Client::Stream(const Message& request, Message& reply,
                            const std::function<bool()>& receive) const {
  const absl::StatusOr<std::string> path = PathOfCall(request, reply);
  if (!path.ok()) return path.status();
  grpc::ClientContext context;
  if (absl::Status status = Prepare(context); !status.ok()) return status;
  if (deadline_ != absl::InfiniteFuture()) context.set_deadline(absl::ToChronoTime(deadline_));
  Watchdog watchdog(context, longest_silence_);
  const std::unique_ptr<grpc::ClientReader<Message>> reader(watchdog.During([&] {
    return grpc::internal::ClientReaderFactory<Message>::Create(
        channel_.get(), RpcMethod(path->c_str(), RpcMethod::SERVER_STREAMING), &context, request);
  }));
  while (watchdog.During([&] { return reader->Read(&reply); })) {
    if (receive()) continue;
    context.TryCancel();
    reader->Finish();
    return absl::OkStatus();
  }
  const absl::Status status = FromGrpc(reader->Finish());
  return Explain(watchdog.has_cancelled() ? absl::DeadlineExceededError("") : status);
}

}  // namespace jvmtap
