#include "daemon/serve/api_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "daemon/serve/calls.h"
#include "jvmtap/v1/service.grpc.pb.h"

namespace jvmtap::daemon {
namespace {

constexpr int kMaxRequestBytes = 64 << 10;
constexpr int kMaxThreads = 256;
constexpr absl::Duration kShortestInterval = absl::Milliseconds(100);

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

class Service final : public v1::JvmtapService::Service {
 public:
  Service(Access access, Registry& registry) : access_(access), registry_(registry) {}

#define X(Name)                                                                  \
  grpc::Status Name(grpc::ServerContext*, const v1::Name##Request* request,      \
                    v1::Name##Response* reply) override {                        \
    const absl::Status allowed = Allow(#Name);                                   \
    return ToGrpc(allowed.ok() ? Answer(registry_, *request, *reply) : allowed); \
  }
  X(ListJvms)
  JVMTAP_CALLS_ON_A_JVM(X)
#undef X

  grpc::Status Watch(grpc::ServerContext* context, const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::WatchResponse>* writer) override {
    const absl::Duration interval = request->has_interval()
                                        ? absl::Seconds(request->interval().seconds()) +
                                              absl::Nanoseconds(request->interval().nanos())
                                        : absl::Seconds(1);
    if (interval < kShortestInterval || interval > absl::Hours(1)) {
      return {grpc::INVALID_ARGUMENT, "the interval must be from 100 ms to an hour"};
    }
    while (!context->IsCancelled()) {
      v1::WatchResponse reply;
      absl::Status status = Allow("Watch");
      if (request->has_jvms())
        status.Update(Answer(registry_, request->jvms(), *reply.mutable_jvms()));
      if (request->has_counters())
        status.Update(Answer(registry_, request->counters(), *reply.mutable_counters()));
      if (request->has_locks())
        status.Update(Answer(registry_, request->locks(), *reply.mutable_locks()));
      if (request->has_memory())
        status.Update(Answer(registry_, request->memory(), *reply.mutable_memory()));
      if (request->has_deadlocks())
        status.Update(Answer(registry_, request->deadlocks(), *reply.mutable_deadlocks()));
      if (!status.ok()) return ToGrpc(status);
      if (!writer->Write(reply)) break;
      // In steps, because the synchronous API tells of a cancellation only when asked.
      for (absl::Duration left = interval; left > absl::ZeroDuration() && !context->IsCancelled();
           left -= absl::Seconds(1)) {
        if (stopping.WaitForNotificationWithTimeout(std::min(left, absl::Seconds(1)))) {
          return {grpc::UNAVAILABLE, "the daemon is stopping"};
        }
      }
    }
    return grpc::Status::CANCELLED;
  }

  absl::Notification stopping;

 private:
  // A call is a control call unless the schema says otherwise, so a new one is closed by default.
  absl::Status Allow(const char* name) const {
    const google::protobuf::MethodDescriptor* method =
        v1::WatchRequest::descriptor()->file()->service(0)->FindMethodByName(name);
    if (access_ == Access::kControl ||
        method->options().idempotency_level() == google::protobuf::MethodOptions::NO_SIDE_EFFECTS) {
      return absl::OkStatus();
    }
    return absl::PermissionDeniedError(
        absl::StrCat(name, " is a control call: make it through the daemon's api.sock"));
  }

  const Access access_;
  Registry& registry_;
};

class Server final : public ApiServer {
 public:
  Server(const std::string& address, Access access, Registry& registry)
      : service_(access, registry) {
    static std::once_flag once;
    std::call_once(once, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    server_ = grpc::ServerBuilder()
                  .AddListeningPort(address, grpc::InsecureServerCredentials(), &port_)
                  // Otherwise a second process could bind the same port and get half the calls.
                  .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
                  .SetMaxReceiveMessageSize(kMaxRequestBytes)
                  .SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads))
                  .RegisterService(&service_)
                  .BuildAndStart();
    if (started()) {
      server_->GetHealthCheckService()->SetServingStatus(v1::JvmtapService::service_full_name(),
                                                         true);
    }
  }

  ~Server() override {
    service_.stopping.Notify();
    if (started())
      server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  }

  bool started() const { return server_ != nullptr; }
  int port() const override { return port_; }

 private:
  Service service_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ApiServer>> ApiServer::Start(const std::string& address,
                                                            Access access, Registry& registry) {
  auto server = std::make_unique<Server>(address, access, registry);
  if (!server->started()) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address, ": it is in use or not allowed"));
  }
  return server;
}

}  // namespace jvmtap::daemon
