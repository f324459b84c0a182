#include "agent/probes/watch_probe.h"

#include "agent/jvm/references.h"

namespace jvmtap::agent {

void WatchProbe::OnField(Kind kind, JNIEnv* jni, jthread thread, jclass type, jfieldID field) {
  SingleEvent event = recorder_.Begin(kind);
  if (event.weight == 0) return;
  Allocated<char> name(jvmti_);
  jvmti_->GetFieldName(type, field, name.out(), nullptr, nullptr);
  recorder_.Locate(jni, thread, event);
  recorder_.AddAbout(event, type, name.text());
}

uint64_t WatchProbe::KeyOf(JNIEnv* jni, jthread thread) const {
  jint depth = 0;
  jvmti_->GetFrameCount(thread, &depth);
  return static_cast<uint64_t>(waits_.threads().Id(jni, thread)) << 24 | depth;
}

WatchProbe::Call* WatchProbe::Find(uint64_t key) {
  for (size_t step = 0; step < kWindow; ++step) {
    Call& call = Place(key, step);
    if (call.key == key && call.start_ns > forgotten_ns_) return &call;
  }
  return nullptr;
}

// Whoever replaces a start that no longer counts has the place.
WatchProbe::Call* WatchProbe::Claim(uint64_t key) {
  for (size_t step = 0; step < kWindow; ++step) {
    Call& call = Place(key, step);
    int64_t start_ns = call.start_ns;
    if (start_ns <= forgotten_ns_ && call.start_ns.compare_exchange_strong(start_ns, INT64_MAX)) {
      call.key = key;
      return &call;
    }
  }
  return nullptr;
}

void WatchProbe::OnBreakpoint(JNIEnv* jni, jthread thread) {
  const uint64_t key = KeyOf(jni, thread);
  // A loop may lead back to a method's first bytecode.
  if (Find(key) != nullptr) return;
  const jvmtiError error = jvmti_->NotifyFramePop(thread, 0);
  Call* call = error == JVMTI_ERROR_NONE || error == JVMTI_ERROR_DUPLICATE ? Claim(key) : nullptr;
  if (call == nullptr) return waits_.trace().singles.CountLost(Kind::kMethodCall, 1);
  call->start_ns = NowNs();
}

void WatchProbe::OnFramePop(JNIEnv* jni, jthread thread, jmethodID method) {
  const int64_t end_ns = NowNs();
  Call* call = Find(KeyOf(jni, thread));
  if (call == nullptr) return;
  int64_t start_ns = call->start_ns;
  if (start_ns <= forgotten_ns_ || !call->start_ns.compare_exchange_strong(start_ns, INT64_MAX))
    return;
  call->key = 0;
  call->start_ns = 0;
  SingleEvent event = recorder_.Begin(Kind::kMethodCall, start_ns, end_ns);
  if (event.weight == 0) return;
  recorder_.Locate(jni, thread, event);
  recorder_.AddAbout(event, jni, method);
}

}  // namespace jvmtap::agent
