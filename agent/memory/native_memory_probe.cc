#include "agent/memory/native_memory_probe.h"

#include <protozero/pbf_writer.hpp>

#include "agent/jvm/heap.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

NativeMemoryProbe::NativeMemoryProbe(const Internal<Management>& management, int java_major,
                                     Mailbox& mailbox)
    : management_(management),
      command_(java_major == 8 ? "VM.native_memory summary scale=KB"
                               : "VM.native_memory summary scale=B"),
      mailbox_(mailbox) {}

void NativeMemoryProbe::Poll(JNIEnv* jni) {
  if (!mailbox_.Wanted(fields::Feature::FEATURE_NATIVE_MEMORY)) {
    due_ns_ = 0;
    return;
  }
  const std::vector<Command> commands =
      mailbox_.TakeCommands(fields::Command::COMMAND_READ_NATIVE_MEMORY);
  if (commands.empty() && NowNs() < due_ns_) return;
  mailbox_.SetShortfall(fields::Feature::FEATURE_NATIVE_MEMORY, Read(jni));
  mailbox_.Complete(commands);
  due_ns_ = NowNs() + kSecondNs;
}

std::string NativeMemoryProbe::Read(JNIEnv* jni) {
  if (management_.get() == nullptr) return management_.why_not;
  if (!tracking_off_) {
    if (!HeapHasRoom(jni))
      return "the Java heap is nearly full, and a reading would allocate in it";
    const int64_t now_ns = NowNs();
    const std::optional<std::string> summary = management_.get()->Execute(jni, command_);
    if (!summary) return "the JVM refused VM.native_memory";
    tracking_off_ = summary->starts_with("Native memory tracking is not enabled");
    if (!tracking_off_) {
      std::string encoded;
      {
        protozero::pbf_writer frame(encoded);
        protozero::pbf_writer memory(frame, fields::AgentFrame::memory);
        protozero::pbf_writer reading(memory, fields::MemoryFields::native_memory);
        reading.add_fixed64(fields::NativeMemory::monotonic_ns, now_ns);
        reading.add_bytes(fields::NativeMemory::summary, *summary);
      }
      mailbox_.Post(encoded);
      return "";
    }
  }
  return "start the JVM with -XX:NativeMemoryTracking=summary";
}

}  // namespace jvmtap::agent
