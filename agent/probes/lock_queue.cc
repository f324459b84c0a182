#include "agent/probes/lock_queue.h"

#include "agent/jvm/reflection.h"

namespace jvmtap::agent {

void LockQueue::Init(jvmtiEnv* jvmti, JNIEnv* jni, jclass type) {
  head_ = FindField(jvmti, jni, type, {"head", "whead"});
  tail_ = head_ == nullptr ? nullptr : FindField(jvmti, jni, type, {"tail", "wtail"});
  owner_ = FindField(jvmti, jni, type, {"exclusiveOwnerThread"});
}

jthread LockQueue::Owner(JNIEnv* jni, jobject lock) const {
  return owner_ == nullptr ? nullptr : jni->GetObjectField(lock, owner_);
}

jobject LockQueue::Tail(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock) {
  jobject tail = tail_ == nullptr ? nullptr : jni->GetObjectField(lock, tail_);
  if (tail == nullptr || waiter_.load(std::memory_order_acquire) != nullptr) return tail;
  const Local<jclass> type(jni, jni->GetObjectClass(tail));
  previous_ = FindField(jvmti, jni, type.get(), {"prev"});
  next_ = FindField(jvmti, jni, type.get(), {"next"});
  status_ = FindField(jvmti, jni, type.get(), {"status", "waitStatus"});
  marks_previous_ = FindField(jvmti, jni, type.get(), {"thread"}) != nullptr;
  if (previous_ == nullptr || next_ == nullptr || status_ == nullptr) return nullptr;
  waiter_ = FindField(jvmti, jni, type.get(), {"waiter", "thread"});
  return waiter_ != nullptr ? tail : nullptr;
}

jthread LockQueue::FirstAsleep(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock) {
  if (Tail(jvmti, jni, lock) == nullptr) return nullptr;
  jobject head = jni->GetObjectField(lock, head_);
  jobject first = head == nullptr ? nullptr : jni->GetObjectField(head, next_);
  if (first == nullptr) return nullptr;
  const bool asleep = marks_previous_ ? jni->GetIntField(head, status_) == -1
                                      : (jni->GetIntField(first, status_) & 1) != 0;
  return asleep ? jni->GetObjectField(first, waiter_) : nullptr;
}

uint32_t LockQueue::Acquisition(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock,
                                const JavaThreads& threads, int64_t thread) {
  jobject tail = Tail(jvmti, jni, lock);
  if (tail == nullptr) return 0;
  const auto is_ours = [&](jobject waiter) {
    return waiter != nullptr && threads.Id(jni, waiter) == thread;
  };
  // A thread first parks at or near the tail, and parks again at the head after losing to a barger.
  if (is_ours(jni->GetObjectField(tail, waiter_))) return IdentityHash(jvmti, tail);
  if (jni->GetObjectField(tail, previous_) == nullptr) return 0;
  jobject head = jni->GetObjectField(lock, head_);
  jobject first = head == nullptr ? nullptr : jni->GetObjectField(head, next_);
  if (first != nullptr && is_ours(jni->GetObjectField(first, waiter_)))
    return IdentityHash(jvmti, first);
  uint32_t found = 0;
  Search(jvmti, jni, lock, [&](jobject node, jthread queued) {
    if (is_ours(queued)) found = IdentityHash(jvmti, node);
    return found != 0;
  });
  return found;
}

}  // namespace jvmtap::agent
