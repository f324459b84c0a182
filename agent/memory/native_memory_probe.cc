#include "agent/memory/native_memory_probe.h"

#include <algorithm>

#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

// With the other probes' reports, that stays under 10 KB.
constexpr int64_t kSummaryBytesPerSecond = 8000;
// No safepoint can begin while the JVM looks at the stack of each of thousands of threads.
constexpr int64_t kTimePerCpuTime = 1000;
// The long reports run to a few megabytes, in one piece.
constexpr int64_t kLongReportRoomBytes = 12 << 20;
constexpr char kEnableTracking[] = "start the JVM with -XX:NativeMemoryTracking=";

}  // namespace

NativeMemoryProbe::Output NativeMemoryProbe::Run(JNIEnv* jni, const std::string& command,
                                                 int64_t room_bytes) const {
  if (management_.get() == nullptr) return {"", management_.why_not};
  if (!management_.get()->HasRoom(jni, room_bytes))
    return {"", "the Java heap is nearly full, and a reading would allocate in it"};
  std::optional<std::string> text = management_.get()->Execute(jni, command.c_str());
  return text ? Output{*std::move(text), ""} : Output{"", "the JVM refused " + command};
}

NativeMemoryProbe::Output NativeMemoryProbe::Track(JNIEnv* jni, const std::string& level,
                                                   int64_t room_bytes) const {
  if (tracking_off_) return {"", kEnableTracking + level};
  // Where a scale would leak, the figures are in kilobytes.
  Output output =
      Run(jni, "VM.native_memory " + level + (LeaksArguments(java_major_) ? "" : " scale=B"),
          room_bytes);
  return output.text.substr(0, 80).find("is not enabled") != std::string::npos
             ? Output{"", kEnableTracking + level}
             : output;
}

bool NativeMemoryProbe::IsDue() const { return NowNs() >= due_ns_; }

std::string NativeMemoryProbe::ReadSummary(JNIEnv* jni, FrameBuilder& frame) {
  const int64_t now_ns = NowNs();
  CpuMeter cpu;
  cpu.LapNs();
  const Output output = Track(jni, "summary", 0);
  tracking_off_ = output.refusal.starts_with(kEnableTracking);
  if (!output.refusal.empty()) return output.refusal;
  // JDK 8's strings take two bytes a character.
  const int64_t bytes = std::ssize(output.text) * (java_major_ == 8 ? 2 : 1);
  due_ns_ =
      now_ns + std::max(bytes * kSecondNs / kSummaryBytesPerSecond, cpu.LapNs() * kTimePerCpuTime);
  FrameBuilder reading;
  reading.writer().add_fixed64(fields::NativeMemory::monotonic_ns, now_ns);
  reading.writer().add_bytes(fields::NativeMemory::summary, output.text);
  FrameBuilder memory;
  memory.AddMessage(fields::MemoryFields::native_memory, reading);
  frame.AddMessage(fields::AgentFrame::memory, memory);
  return "";
}

NativeMemoryProbe::Output NativeMemoryProbe::ReadDetail(JNIEnv* jni) const {
  return Track(jni, "detail", kLongReportRoomBytes);
}

NativeMemoryProbe::Output NativeMemoryProbe::CountClasses(JNIEnv* jni, bool with_garbage) const {
  return Run(jni, with_garbage ? "GC.class_histogram -all" : "GC.class_histogram",
             kLongReportRoomBytes);
}

}  // namespace jvmtap::agent
