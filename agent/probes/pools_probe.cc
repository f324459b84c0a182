#include "agent/probes/pools_probe.h"

#include "agent/jvm/heap.h"
#include "agent/jvm/references.h"
#include "agent/jvm/reflection.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr int64_t kReportIntervalNs = 5 * kSecondNs;

// A static int, long or AtomicLong.
std::optional<int64_t> StaticNumber(jvmtiEnv* jvmti, JNIEnv* jni, jclass type,
                                    std::initializer_list<std::string_view> names) {
  jfieldID field = FindField(jvmti, jni, type, names);
  Allocated<char> signature(jvmti);
  if (field == nullptr ||
      jvmti->GetFieldName(type, field, nullptr, signature.out(), nullptr) != JVMTI_ERROR_NONE)
    return std::nullopt;
  if (signature.text() == "I") return jni->GetStaticIntField(type, field);
  if (signature.text() == "J") return jni->GetStaticLongField(type, field);
  if (signature.text() != "Ljava/util/concurrent/atomic/AtomicLong;") return std::nullopt;
  jobject atomic = jni->GetStaticObjectField(type, field);
  jfieldID value =
      atomic != nullptr ? FindField(jvmti, jni, jni->GetObjectClass(atomic), {"value"}) : nullptr;
  return value != nullptr ? std::optional(jni->GetLongField(atomic, value)) : std::nullopt;
}

}  // namespace

void PoolsProbe::Poll(JNIEnv* jni) {
  const int64_t now_ns = NowNs();
  if (!mailbox_.Wanted(fields::Feature::FEATURE_RUNTIME_REPORTS)) {
    due_ns_ = reports_due_ns_ = 0;
    return;
  }
  if (now_ns < due_ns_) return;
  due_ns_ = now_ns + kSecondNs;
  const bool with_reports = now_ns >= reports_due_ns_ &&
                            (management_.get() == nullptr || !management_.get()->keeps_garbage());
  if (with_reports) reports_due_ns_ = now_ns + kReportIntervalNs;
  FrameBuilder frame;
  Read(jni, with_reports, frame);
  mailbox_.Post(frame.bytes());
}

void PoolsProbe::Read(JNIEnv* jni, bool with_reports, FrameBuilder& frame) {
  const LocalFrame references(jni);
  if (const std::optional<HeapUse> heap = ReadHeapUse(jni)) {
    frame.AddFigure(fields::AgentFrame::gauges, "heap.used_bytes", heap->used_bytes);
    frame.AddFigure(fields::AgentFrame::gauges, "heap.committed_bytes", heap->committed_bytes);
    frame.AddFigure(fields::AgentFrame::gauges, "heap.max_bytes", heap->max_bytes);
  }
  if (const Management* management = management_.get()) {
    AddBufferPools(jni, frame);
    if (const size_t most = management->max_metaspace_bytes(); most < INT64_MAX)
      frame.AddFigure(fields::AgentFrame::gauges, "pools.metaspace.max_bytes", most);
    if (with_reports) {
      mailbox_.SetShortfall(fields::Feature::FEATURE_RUNTIME_REPORTS,
                            management->HasRoom(jni)
                                ? ""
                                : "the sizes of metaspace and the code cache are not renewed while "
                                  "the Java heap is nearly full");
      const auto report = [&](const char* command) {
        if (const std::optional<std::string> text = management->Execute(jni, command))
          frame.AddReport(command, *text);
      };
      report(LeaksArguments(java_major_) ? "GC.heap_info" : "VM.metaspace basic scale=1");
      if (java_major_ != 8) report("Compiler.codecache");
    }
  }
}

jclass PoolsProbe::Kept(JNIEnv* jni, const char* name, jweak& type) const {
  if (jclass found = type == nullptr ? management_.get()->BootClass(jni, name) : nullptr)
    type = NewWeak(jni, found);
  return static_cast<jclass>(type);
}

void PoolsProbe::AddBufferPools(JNIEnv* jni, FrameBuilder& frame) {
  const auto add = [&](const std::string& pool, jclass type, const char* what,
                       std::initializer_list<std::string_view> names) {
    jint status = 0;
    if (type == nullptr || jvmti_->GetClassStatus(type, &status) != JVMTI_ERROR_NONE) return;
    // Until the class is initialised, there has been no such buffer.
    const std::optional<int64_t> value =
        (status & JVMTI_CLASS_STATUS_INITIALIZED) == 0 ? 0 : StaticNumber(jvmti_, jni, type, names);
    if (value) frame.AddFigure(fields::AgentFrame::gauges, "buffers." + pool + "." + what, *value);
  };
  jclass direct = Kept(jni, "java/nio/Bits", direct_);
  add("direct", direct, "count", {"COUNT", "count"});
  add("direct", direct, "used_bytes", {"RESERVED_MEMORY", "reservedMemory"});
  add("direct", direct, "capacity_bytes", {"TOTAL_CAPACITY", "totalCapacity"});
  add("direct", direct, "max_bytes", {"MAX_MEMORY", "maxMemory"});
  jclass mapped = Kept(jni,
                       java_major_ < 14 ? "sun/nio/ch/FileChannelImpl$Unmapper"
                                        : "sun/nio/ch/FileChannelImpl$DefaultUnmapper",
                       mapped_);
  add("mapped", mapped, "count", {"count"});
  add("mapped", mapped, "used_bytes", {"totalSize"});
  add("mapped", mapped, "capacity_bytes", {"totalCapacity"});
}

}  // namespace jvmtap::agent
