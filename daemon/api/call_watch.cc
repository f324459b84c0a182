#include "daemon/api/call_watch.h"

#include <grpc/grpc.h>
#include <grpcpp/server_context.h>

#include <chrono>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {

using grpc::experimental::ServerRpcInfo;

// Lives as long as its call.
class CallWatch::Watched final : public grpc::experimental::Interceptor {
 public:
  Watched(CallWatch& watch, ServerRpcInfo& about) : watch_(watch), about_(about) {}
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched() override {
    if (call_ == nullptr) return;
    {
      const absl::MutexLock lock(&watch_.mutex_);
      watch_.replying_.remove(this);
      watch_.reflecting_.remove(this);
    }
    grpc_call_unref(call_);
  }

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    using Point = grpc::experimental::InterceptionHookPoints;
    // Only reflection streams both ways.
    const bool reflects = about_.type() == ServerRpcInfo::Type::BIDI_STREAMING;
    if (batch->QueryInterceptionHookPoint(reflects ? Point::POST_RECV_INITIAL_METADATA
                                                   : Point::PRE_SEND_STATUS))
      Enlist(reflects);
    batch->Proceed();
  }

  absl::Duration age() const { return absl::FromChrono(std::chrono::steady_clock::now() - since_); }
  void Cancel(grpc_status_code code, const std::string& why) const {
    grpc_call_cancel_with_status(call_, code, why.c_str(), nullptr);
  }

 private:
  void Enlist(bool reflects) {
    // The context may go before this does.
    call_ = about_.server_context()->c_call();
    grpc_call_ref(call_);
    since_ = std::chrono::steady_clock::now();
    const absl::MutexLock lock(&watch_.mutex_);
    (reflects ? watch_.reflecting_ : watch_.replying_).push_back(this);
    if (std::ssize(watch_.reflecting_) <= kMaxReflections) return;
    watch_.reflecting_.front()->Cancel(
        GRPC_STATUS_RESOURCE_EXHAUSTED,
        absl::StrCat("at most ", kMaxReflections,
                     " reflection calls may be open, and this was the oldest"));
    watch_.reflecting_.pop_front();
  }

  CallWatch& watch_;
  ServerRpcInfo& about_;
  grpc_call* call_ = nullptr;
  std::chrono::steady_clock::time_point since_;
};

class CallWatch::Factory final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  explicit Factory(CallWatch& watch) : watch_(watch) {}
  grpc::experimental::Interceptor* CreateServerInterceptor(ServerRpcInfo* about) override {
    // The health service takes no thread, and its calls may end inside a cancellation.
    if (std::string_view(about->method()).starts_with("/grpc.health.")) return nullptr;
    return new Watched(watch_, *about);
  }

 private:
  CallWatch& watch_;
};

std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> CallWatch::NewFactory() {
  return std::make_unique<Factory>(*this);
}

void CallWatch::CancelOverdue() {
  const absl::MutexLock lock(&mutex_);
  for (; !replying_.empty() && replying_.front()->age() > reply_time_; replying_.pop_front()) {
    replying_.front()->Cancel(
        GRPC_STATUS_DEADLINE_EXCEEDED,
        absl::StrCat("the reply was not taken within ", absl::FormatDuration(reply_time_),
                     " (--max-reply-time)"));
  }
}

}  // namespace jvmtap::daemon
