#include "daemon/api/api_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/method_handler.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <deque>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "proto/services.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using grpc::ByteBuffer;

constexpr int kMaxRequestBytes = 64 << 10;
constexpr int kMaxThreads = 256;

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

grpc::Status Encode(const Message& message, ByteBuffer& bytes) {
  bool owned = false;
  return grpc::SerializationTraits<Message>::Serialize(message, &bytes, &owned);
}

class GrpcStream final : public ReplyStream {
 public:
  GrpcStream(grpc::ServerContext& context, grpc::ServerWriter<ByteBuffer>& writer,
             const absl::Notification& stopping)
      : context_(context), writer_(writer), stopping_(stopping) {}

  bool Write(const Message& reply) override {
    ByteBuffer bytes;
    return IsOpen() && Encode(reply, bytes).ok() && writer_.Write(bytes);
  }
  bool Sleep(absl::Duration time) override {
    // In steps, because the synchronous API tells of a cancellation only when asked.
    constexpr absl::Duration kStep = absl::Milliseconds(500);
    for (; time > absl::ZeroDuration() && IsOpen(); time -= kStep)
      stopping_.WaitForNotificationWithTimeout(std::min(time, kStep));
    return IsOpen();
  }
  std::string caller() const override { return context_.peer(); }

 private:
  bool IsOpen() const { return !context_.IsCancelled() && !stopping_.HasBeenNotified(); }

  grpc::ServerContext& context_;
  grpc::ServerWriter<ByteBuffer>& writer_;
  const absl::Notification& stopping_;
};

// Serves the calls of one service by their descriptors, so that all pass the same checks.
class Service final : public grpc::Service {
 public:
  Service(const google::protobuf::ServiceDescriptor& service, Access access, const Calls& calls,
          const absl::Notification& stopping)
      : access_(access), calls_(calls), stopping_(stopping) {
    using grpc::internal::RpcMethod;
    using grpc::internal::RpcServiceMethod;
    for (int i = 0; i < service.method_count(); ++i) {
      const MethodDescriptor* method = service.method(i);
      const char* path = paths_.emplace_back(MethodPath(*method)).c_str();
      const auto serve = [method](Service* self, auto* context, auto* request, auto* out) {
        return self->Serve(*method, *context, *request, *out);
      };
      AddMethod(
          method->server_streaming()
              ? new RpcServiceMethod(
                    path, RpcMethod::SERVER_STREAMING,
                    new grpc::internal::ServerStreamingHandler<Service, ByteBuffer, ByteBuffer>(
                        serve, this))
              : new RpcServiceMethod(
                    path, RpcMethod::NORMAL_RPC,
                    new grpc::internal::RpcMethodHandler<Service, ByteBuffer, ByteBuffer>(serve,
                                                                                          this)));
    }
  }

 private:
  template <typename Out>
  grpc::Status Serve(const MethodDescriptor& method, grpc::ServerContext& context, ByteBuffer bytes,
                     Out& out) {
    if (access_ != Access::kControl && !IsRead(method)) {
      return {grpc::PERMISSION_DENIED,
              method.name() + " is a control call: make it through the daemon's api.sock"};
    }
    const std::unique_ptr<Message> request = NewMessage(method.input_type());
    if (!grpc::SerializationTraits<Message>::Deserialize(&bytes, request.get()).ok())
      return {grpc::INVALID_ARGUMENT, "the request is not a valid " + request->GetTypeName()};
    if constexpr (std::is_same_v<Out, ByteBuffer>) {
      const std::unique_ptr<Message> reply = NewMessage(method.output_type());
      const absl::Status status = calls_.Call(*request, *reply);
      return status.ok() ? Encode(*reply, out) : ToGrpc(status);
    } else {
      GrpcStream replies(context, out, stopping_);
      const absl::Status status = calls_.Stream(*request, replies);
      return stopping_.HasBeenNotified() ? grpc::Status(grpc::UNAVAILABLE, "the daemon is stopping")
                                         : ToGrpc(status);
    }
  }

  const Access access_;
  const Calls& calls_;
  const absl::Notification& stopping_;
  std::deque<std::string> paths_;
};

class Server final : public ApiServer {
 public:
  Server(const std::string& address, Access access, const Calls& calls) {
    static std::once_flag once;
    std::call_once(once, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    grpc::ServerBuilder builder;
    for (const MethodDescriptor* method : ApiMethods()) {
      if (method->index() == 0)
        builder.RegisterService(
            &services_.emplace_back(*method->service(), access, calls, stopping_));
    }
    server_ = builder
                  .AddListeningPort(address, grpc::InsecureServerCredentials(), &port_)
                  // Otherwise a second process could bind the same port and get half the calls.
                  .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
                  .SetMaxReceiveMessageSize(kMaxRequestBytes)
                  .SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads))
                  .BuildAndStart();
    for (const MethodDescriptor* method : ApiMethods()) {
      if (started())
        server_->GetHealthCheckService()->SetServingStatus(method->service()->full_name(), true);
    }
  }

  ~Server() override {
    stopping_.Notify();
    if (started())
      server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  }

  bool started() const { return server_ != nullptr; }
  int port() const override { return port_; }

 private:
  absl::Notification stopping_;
  std::deque<Service> services_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ApiServer>> ApiServer::Start(const std::string& address,
                                                            Access access, const Calls& calls) {
  auto server = std::make_unique<Server>(address, access, calls);
  if (!server->started()) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address, ": it is in use or not allowed"));
  }
  return server;
}

}  // namespace jvmtap::daemon
