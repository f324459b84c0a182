#include "daemon/history/recorder.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "absl/time/clock.h"
#include "jvmtap/v1/diagnose.pb.h"
#include "proto/bundle_name.h"
#include "proto/printable.h"

namespace jvmtap::daemon {
namespace {

// It is made in memory, perhaps beside a tight limit.
constexpr size_t kMaxAutomaticBundleBytes = 8 << 20;

}  // namespace

Recorder::Recorder(History& history, const Registry& registry, const Calls& calls,
                   std::string export_dir)
    : history_(history),
      registry_(registry),
      calls_(calls),
      export_dir_(std::move(export_dir)),
      thread_([this] {
        while (!stopping_.WaitForNotificationWithTimeout(absl::Seconds(1))) Step(false);
      }) {}

Recorder::~Recorder() {
  stopping_.Notify();
  thread_.join();
  Step(true);
}

void Recorder::Step(bool is_last) {
  // Chosen before the save, so that an end has been saved by the time that it is reported.
  std::vector<std::pair<std::shared_ptr<Jvm>, bool>> due;
  std::map<std::string, bool> gone;
  for (const std::shared_ptr<Jvm>& jvm : registry_.List()) {
    const absl::MutexLock lock(&jvm->mutex);
    const bool runs = jvm->connected();
    if (!jvm->has_agent() || jvm->is_restored() || (runs && !is_last)) continue;
    const auto before = gone_.find(jvm->identity().id());
    // An agent whose connection has broken is back by the next step.
    const bool is_due = gone[jvm->identity().id()] = is_last || before != gone_.end();
    if (is_due && (runs || before == gone_.end() || !before->second)) due.emplace_back(jvm, runs);
  }
  gone_ = std::move(gone);
  history_.Tick();
  for (const auto& [jvm, runs] : due) {
    LogPostMortem(*jvm, runs ? "daemon stopping" : "jvm ended",
                  export_dir_.empty() ? "" : WriteBundle(jvm));
  }
}

void Recorder::LogPostMortem(const Jvm& jvm, const char* occasion,
                             const std::string& bundle_path) const {
  v1::DiagnoseRequest request;
  request.set_jvm(jvm.identity().id());
  absl::ReleasableMutexLock lock(&jvm.mutex);
  *request.mutable_range()->mutable_since() =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(
          std::max<int64_t>(0, jvm.ToWallNs(jvm.now_ns()) - 300 * kSecondNs));
  lock.Release();
  v1::PostMortem post_mortem;
  post_mortem.set_occasion(occasion);
  post_mortem.set_bundle(bundle_path);
  absl::Status status = calls_.Call(request, *post_mortem.mutable_diagnosis());
  std::string json;
  if (!status.ok() || !google::protobuf::util::MessageToJsonString(post_mortem, &json).ok())
    return spdlog::warn("no post-mortem of JVM {}: {}", jvm.identity().id(),
                        std::string(status.message()));
  // Without the log's prefix, so that collectors take the line as JSON.
  json = Printable(json) + '\n';
  std::fwrite(json.data(), 1, json.size(), stderr);
}

std::string Recorder::WriteBundle(const std::shared_ptr<Jvm>& jvm) const {
  absl::ReleasableMutexLock lock(&jvm->mutex);
  const int64_t now_ns = jvm->now_ns();
  lock.Release();
  absl::StatusOr<std::string> bundle = absl::ResourceExhaustedError("");
  for (int64_t length_ns = now_ns - jvm->start_ns() + kSecondNs;
       absl::IsResourceExhausted(bundle.status()) && length_ns >= kSecondNs; length_ns /= 4)
    bundle = history_.Bundle(jvm, {now_ns - length_ns, INT64_MAX}, kMaxAutomaticBundleBytes);

  std::string path =
      std::filesystem::path(export_dir_) / BundleName(jvm->identity().name(), jvm->identity().id());
  std::error_code error;
  std::filesystem::create_directories(export_dir_, error);
  // Whoever collects the files never sees half of one.
  const std::string part = path + ".part";
  if (bundle.ok() && (std::ofstream(part, std::ios::binary) << *bundle << std::flush) &&
      rename(part.c_str(), path.c_str()) == 0)
    return path;
  spdlog::error("cannot write {}: {}", path,
                bundle.ok() ? std::strerror(errno) : std::string(bundle.status().message()));
  unlink(part.c_str());
  return "";
}

}  // namespace jvmtap::daemon
