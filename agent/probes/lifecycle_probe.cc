#include "agent/probes/lifecycle_probe.h"

#include "agent/jvm/references.h"

namespace jvmtap::agent {
namespace {

// The JVM ends the name of a lambda's class, or of another hidden one, with a separator and a
// number.
bool IsHidden(jvmtiEnv* jvmti, jclass type) {
  Allocated<char> signature(jvmti);
  jvmti->GetClassSignature(type, signature.out(), nullptr);
  const std::string_view name = signature.text();
  const std::string_view last = name.substr(name.find_last_of("./") + 1);
  return !last.empty() && last[0] >= '0' && last[0] <= '9';
}

}  // namespace

void LifecycleProbe::OnThread(Kind kind, JNIEnv* jni, jthread thread) {
  SingleEvent event = recorder_.Begin(kind);
  if (event.weight == 0) return;
  recorder_.Locate(jni, thread, event);
  recorder_.Add(event);
}

void LifecycleProbe::OnClassLoad(JNIEnv* jni, jthread thread, jclass type) {
  // The JVM reports a class again for each loader that delegates to the one that defined it. Only a
  // hidden class is prepared before its first report.
  jint status = 0;
  jvmti_->GetClassStatus(type, &status);
  if ((status & JVMTI_CLASS_STATUS_PREPARED) != 0 && !IsHidden(jvmti_, type)) return;
  const uint32_t hash = IdentityHash(jvmti_, type);
  if (loaded_[hash % loaded_.size()].exchange(hash) == hash) return;
  SingleEvent event = recorder_.Begin(Kind::kClassLoad);
  if (event.weight == 0) return;
  recorder_.Locate(jni, thread, event);
  recorder_.AddAbout(event, type);
}

void LifecycleProbe::OnClassUnload(const char* name) {
  const SingleEvent event = recorder_.Begin(Kind::kClassUnload);
  if (event.weight != 0) recorder_.AddAbout(event, name != nullptr ? name : "");
}

void LifecycleProbe::OnCompilation(jmethodID method, jint code_bytes) {
  JNIEnv* jni = nullptr;
  if (vm_->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8) != JNI_OK) return;
  SingleEvent event = recorder_.Begin(Kind::kCompilation);
  event.value = code_bytes;
  if (event.weight != 0) recorder_.AddAbout(event, jni, method);
}

void LifecycleProbe::OnExhaustion(JNIEnv* jni, const char* description) {
  SingleEvent event = recorder_.Begin(Kind::kResourceExhausted);
  if (event.weight == 0) return;
  jthread thread = nullptr;
  jvmti_->GetCurrentThread(&thread);
  recorder_.Locate(jni, thread, event);
  recorder_.AddAbout(event, description != nullptr ? description : "unknown");
}

void LifecycleProbe::OnPauseStart() {
  if (pause_depth_++ == 0) pause_start_ns_ = NowNs();
}

void LifecycleProbe::OnPauseFinish() {
  if (pause_depth_ == 0) return;
  if (--pause_depth_ != 0) return;
  const SingleEvent event = recorder_.Begin(Kind::kGcPause, pause_start_ns_, NowNs());
  if (event.weight != 0) recorder_.Add(event);
}

}  // namespace jvmtap::agent
