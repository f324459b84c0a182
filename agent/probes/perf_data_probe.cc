#include "agent/probes/perf_data_probe.h"

#include "agent/hotspot/perf_entries.h"
#include "agent/jvm/references.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

// Calls Perf.attach for this JVM. It is plain JNI, so it also serves where internals are off.
jobject AttachToSelf(JNIEnv* jni) {
  for (const std::string name : {"jdk/internal/perf/Perf", "sun/misc/Perf"}) {
    const Local<jclass> type(jni, jni->FindClass(name.c_str()));
    if (Threw(jni)) continue;
    jfieldID instance = jni->GetStaticFieldID(type.get(), "instance", ("L" + name + ";").c_str());
    if (Threw(jni)) continue;
    const Local<> perf(jni, jni->GetStaticObjectField(type.get(), instance));
    const Local<> mode(jni, jni->NewStringUTF("r"));
    if (Threw(jni)) continue;
    // The mode parameter went in JDK 19; the extra argument is then ignored.
    for (const char* signature :
         {"(I)Ljava/nio/ByteBuffer;", "(ILjava/lang/String;)Ljava/nio/ByteBuffer;"}) {
      jmethodID attach = jni->GetMethodID(type.get(), "attach", signature);
      if (Threw(jni)) continue;
      jobject buffer = jni->CallObjectMethod(perf.get(), attach, 0, mode.get());
      return Threw(jni) ? nullptr : buffer;
    }
  }
  return nullptr;
}

}  // namespace

void PerfDataProbe::AddTo(FrameBuilder& frame, bool is_tick) {
  if (!is_tick || region_.empty()) return;
  const std::string_view used = UsedPart(region_);
  frame.writer().add_bytes(fields::AgentFrame::perf_data, used.data(), used.size());
  frame.writer().add_uint32(fields::AgentFrame::perf_data_capacity, region_.size());
}

PerfDataProbe::PerfDataProbe(JNIEnv* jni, Mailbox& mailbox) {
  const Local<> buffer(jni, AttachToSelf(jni));
  const void* address = buffer ? jni->GetDirectBufferAddress(buffer.get()) : nullptr;
  if (address != nullptr) {
    region_ = {static_cast<const char*>(address),
               static_cast<size_t>(jni->GetDirectBufferCapacity(buffer.get()))};
  } else {
    mailbox.SetShortfall(fields::Feature::FEATURE_PERF_DATA,
                         buffer ? "the JVM keeps no counters: start it without -XX:-UsePerfData"
                                : "this JVM does not give access to its counters");
  }
}

}  // namespace jvmtap::agent
