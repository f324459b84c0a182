#include "daemon/log.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <mutex>

#include "proto/pace.h"
#include "proto/printable.h"

namespace jvmtap::daemon {
namespace {

class PrintableMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    line.append(Printable({message.payload.data(), message.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<PrintableMessage>();
  }
};

// Never freed: gRPC's threads may outlive main, and with it spdlog's registry.
std::shared_ptr<spdlog::logger>* library_logger = nullptr;

// Any stranger can cause one, as by a failed TLS handshake.
void LogForLibrary(const char* library, const char* message) {
  static std::mutex mutex;
  static Pace pace(20, std::chrono::seconds(1));
  const std::scoped_lock lock(mutex);
  if (const auto more = pace.TakeLine())
    (*library_logger)->warn("{}: {}{}", library, message, *more);
}

}  // namespace

void OpenLog() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("jvmtapd"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<PrintableMessage>('*').set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %l %*");
  spdlog::set_formatter(std::move(formatter));
  library_logger = new std::shared_ptr(spdlog::default_logger());
  gpr_set_log_function([](gpr_log_func_args* entry) { LogForLibrary("gRPC", entry->message); });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        LogForLibrary("protobuf", message.c_str());
      });
}

}  // namespace jvmtap::daemon
