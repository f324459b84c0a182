#include "daemon/ingest/agent_stream.h"

#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "daemon/ingest/contention_fields.h"
#include "daemon/ingest/java_text.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::util::TimeUtil;

constexpr size_t kInstanceIdBytes = 16;
// As in the agent. Every series of a scrape repeats them.
constexpr int kMaxJvmLabels = 32;
constexpr size_t kMaxJvmLabelBytes = 256;
constexpr int kMaxListItems = 256;
// Far enough from overflow that sums and differences of times are safe.
constexpr uint64_t kLatestTimeNs = INT64_MAX / 2;

int64_t Count(uint64_t count) {
  return static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX / 4));
}

std::string ShortText(std::string_view bytes) {
  return ToUtf8(bytes.substr(0, wire::v1::LIMIT_TEXT_BYTES));
}

// jcmd, keytool and their like inherit the application's JAVA_TOOL_OPTIONS, and with them its name.
bool IsJdkTool(const std::string& main) {
  static const RE2 kTool(
      R"(^(?:[\w.]+/)?(?:sun\.(?:tools|security\.tools|jvm\.hotspot)|jdk\.(?:jfr\.internal|internal\.jshell)\.tool|)"
      R"(com\.sun\.tools\.(?:javac\.Main|javap|jdeps|example))\b)",
      RE2::Latin1);
  return RE2::PartialMatch(main, kTool);
}

v1::Jvm IdentityOf(const wire::v1::AgentFrame& frame) {
  const wire::v1::Hello& hello = frame.hello();
  v1::Jvm jvm;
  jvm.set_id(absl::BytesToHexString(frame.instance_id()));
  jvm.set_name(!hello.name().empty() && !IsJdkTool(hello.main())
                   ? ShortText(hello.name())
                   : NameOfMain(ShortText(hello.main())));
  jvm.set_pid(hello.pid());
  for (const std::string& label : hello.labels()) {
    if (jvm.labels_size() == kMaxJvmLabels) break;
    const std::string text = ShortText(label.substr(0, kMaxJvmLabelBytes));
    const size_t colon = text.find(':');
    if (colon != std::string::npos)
      (*jvm.mutable_labels())[text.substr(0, colon)] = text.substr(colon + 1);
  }
  jvm.set_java_major(hello.java_major());
  jvm.set_vm_version(ShortText(hello.vm_version()));
  jvm.set_agent_version(hello.agent_version().empty() ? "unknown"
                                                      : ShortText(hello.agent_version()));
  *jvm.mutable_start_time() = TimeUtil::NanosecondsToTimestamp(
      static_cast<int64_t>(frame.wall_ns() - frame.monotonic_ns() + hello.start_monotonic_ns()));
  return jvm;
}

}  // namespace

AgentStream::AgentStream(Registry& registry, AgentLink link, bool mask_secrets)
    : registry_(registry), link_(std::move(link)), runtime_(mask_secrets) {}

AgentStream::~AgentStream() {
  if (jvm_ == nullptr) return;
  const absl::MutexLock lock(&jvm_->mutex);
  if (jvm_->IsCurrent(connection_)) jvm_->Disconnect(false);
}

absl::Status AgentStream::Consume(std::string_view bytes) {
  if (!frame_.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::InvalidArgumentError("a frame is not a valid AgentFrame");
  }
  if (frame_.monotonic_ns() > kLatestTimeNs || frame_.wall_ns() > kLatestTimeNs) {
    return absl::InvalidArgumentError("a frame's clock is out of range");
  }
  if (std::max({frame_.hello().labels_size(), frame_.statistics_size(), frame_.memory_size(),
                frame_.gc_snapshots_size()}) > kMaxListItems) {
    return absl::InvalidArgumentError("a frame has a list that is too long");
  }
  if (jvm_ == nullptr) {
    if (absl::Status status = Greet(); !status.ok()) return status;
  } else if (frame_.has_hello() || frame_.instance_id() != instance_id_) {
    return absl::InvalidArgumentError("a frame names another JVM than the handshake did");
  } else if (frame_.sequence() != sequence_ + 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("frame ", frame_.sequence(), " follows frame ", sequence_));
  }
  sequence_ = frame_.sequence();
  for (const wire::v1::Definition& definition : frame_.definitions()) {
    if (absl::Status status = symbols_.Define(definition); !status.ok()) return status;
  }
  const absl::MutexLock lock(&jvm_->mutex);
  try {
    return Apply(*jvm_);
  } catch (const ArchiveError& error) {
    return absl::DataLossError(error.what());
  }
}

absl::Status AgentStream::Greet() {
  const wire::v1::Hello& hello = frame_.hello();
  if (!frame_.has_hello() || frame_.instance_id().size() != kInstanceIdBytes ||
      hello.start_monotonic_ns() > frame_.monotonic_ns()) {
    return absl::InvalidArgumentError("the first frame is not a handshake");
  }
  if (hello.protocol_version() != wire::v1::LIMIT_PROTOCOL_VERSION) {
    return absl::InvalidArgumentError(absl::StrCat("the agent speaks protocol ",
                                                   hello.protocol_version(), " and this daemon ",
                                                   wire::v1::LIMIT_PROTOCOL_VERSION));
  }
  instance_id_ = frame_.instance_id();
  jvm_ = registry_.Admit(IdentityOf(frame_), static_cast<int64_t>(hello.start_monotonic_ns()),
                         hello.pid_namespace(), hello.attached());
  const absl::MutexLock lock(&jvm_->mutex);
  connection_ = jvm_->Connect(link_);
  wire::v1::DaemonFrame welcome;
  for (const int feature : hello.features()) {
    if (wire::v1::Feature_IsValid(feature))
      jvm_->features.insert(static_cast<wire::v1::Feature>(feature));
  }
  for (const wire::v1::Feature feature : jvm_->features) welcome.add_features(feature);
  link_(welcome);
  return absl::OkStatus();
}

absl::Status AgentStream::Apply(Jvm& jvm) {
  if (!jvm.IsCurrent(connection_))
    return absl::AbortedError("the JVM has exited or connected anew");
  const auto now_ns = static_cast<int64_t>(frame_.monotonic_ns());
  if (now_ns < jvm.now_ns())
    return absl::InvalidArgumentError("the JVM's monotonic clock went backwards");
  jvm.Heard(now_ns, static_cast<int64_t>(frame_.wall_ns()));

  if (absl::Status status = ApplyContention(frame_, symbols_, jvm); !status.ok()) return status;
  ApplyAccount(jvm);
  ApplyAgentState(jvm);
  if (std::ranges::count(frame_.reports(), "stat", &wire::v1::Report::name) != 0)
    jvm.counters.SetOwn(kProcessReadAtCounter, now_ns - jvm.start_ns());
  runtime_.Apply(frame_, jvm);
  if (absl::Status status = memory_.Apply(frame_, symbols_, jvm); !status.ok()) return status;
  if (absl::Status status = events_.Apply(frame_, symbols_, jvm); !status.ok()) return status;
  for (const uint64_t command : frame_.completed_commands()) jvm.Complete(command);
  if (frame_.exiting()) jvm.Disconnect(true);
  return absl::OkStatus();
}

void AgentStream::ApplyAccount(Jvm& jvm) {
  v1::EventAccount& events = jvm.events;
  events.set_aggregated(events.aggregated() + frame_.waits().start_ns_size());
  events.set_observed(Count(frame_.observed()));
  events.set_dropped_no_buffer(Count(frame_.dropped_no_buffer()));
  events.set_dropped_no_slot(Count(frame_.dropped_no_slot()));
  const int64_t shipped = Count(frame_.shipped());
  events.set_dropped_in_transit(std::max<int64_t>(0, shipped - events.aggregated()));
  events.set_in_flight(std::max<int64_t>(
      0, events.observed() - shipped - events.dropped_no_buffer() - events.dropped_no_slot()));
}

void AgentStream::ApplyAgentState(Jvm& jvm) {
  if (!frame_.statistics().empty()) jvm.statistics.resize(frame_.statistics_size());
  for (int i = 0; i < frame_.statistics_size(); ++i) {
    jvm.statistics[i].set_name(ShortText(frame_.statistics(i).name()));
    jvm.statistics[i].set_value(Count(frame_.statistics(i).value()));
  }
  if (frame_.has_shortfalls()) jvm.shortfalls.clear();
  for (const wire::v1::Shortfall& shortfall : frame_.shortfalls().items()) {
    if (jvm.features.contains(shortfall.feature())) {
      jvm.shortfalls[shortfall.feature()] = ShortText(shortfall.reason());
    }
  }
  if (!jvm.shortfalls.contains(wire::v1::FEATURE_GC_LOG) ||
      !jvm.shortfalls.contains(wire::v1::FEATURE_GC_SNAPSHOTS)) {
    jvm.pauses_until_ns = 0;
  } else if (jvm.pauses_until_ns == 0) {
    jvm.pauses_until_ns = jvm.now_ns();
  }
}

}  // namespace jvmtap::daemon
