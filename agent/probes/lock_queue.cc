#include "agent/probes/lock_queue.h"

#include "agent/jvm/references.h"
#include "agent/jvm/reflection.h"

namespace jvmtap::agent {
namespace {

constexpr int kLongestSearch = 4096;

}  // namespace

void LockQueue::Init(jvmtiEnv* jvmti, JNIEnv* jni, jclass type) {
  head_ = FindField(jvmti, jni, type, {"head", "whead"});
  tail_ = head_ == nullptr ? nullptr : FindField(jvmti, jni, type, {"tail", "wtail"});
  owner_ = FindField(jvmti, jni, type, {"exclusiveOwnerThread"});
}

bool LockQueue::HasOwner(JNIEnv* jni, jobject lock) const {
  return owner_ != nullptr && jni->GetObjectField(lock, owner_) != nullptr;
}

bool LockQueue::InitNodeFields(jvmtiEnv* jvmti, JNIEnv* jni, jobject node) {
  if (waiter_.load(std::memory_order_acquire) != nullptr) return true;
  const Local<jclass> type(jni, jni->GetObjectClass(node));
  jfieldID previous = FindField(jvmti, jni, type.get(), {"prev"});
  jfieldID next = FindField(jvmti, jni, type.get(), {"next"});
  jfieldID waiter = FindField(jvmti, jni, type.get(), {"waiter", "thread"});
  if (previous == nullptr || next == nullptr || waiter == nullptr) return false;
  previous_ = previous;
  next_ = next;
  waiter_ = waiter;
  return true;
}

uint32_t LockQueue::Acquisition(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock, jthread thread) {
  jobject tail = tail_ == nullptr ? nullptr : jni->GetObjectField(lock, tail_);
  if (tail == nullptr || !InitNodeFields(jvmti, jni, tail)) return 0;
  const auto is_ours = [&](jobject node) {
    return node != nullptr &&
           jni->IsSameObject(Local<>(jni, jni->GetObjectField(node, waiter_)).get(), thread);
  };
  const auto identity = [&](jobject node) {
    jint hash = 0;
    jvmti->GetObjectHashCode(node, &hash);
    return static_cast<uint32_t>(hash);
  };
  // A thread first parks at or near the tail, and parks again at the head after losing to a barger.
  if (is_ours(tail)) return identity(tail);
  jobject head = jni->GetObjectField(lock, head_);
  jobject first = head == nullptr ? nullptr : jni->GetObjectField(head, next_);
  if (is_ours(first)) return identity(first);
  Local<> node(jni, jni->GetObjectField(tail, previous_));
  for (int step = 0; node && step < kLongestSearch; ++step) {
    if (is_ours(node.get())) return identity(node.get());
    node.Reset(jni->GetObjectField(node.get(), previous_));
  }
  return 0;
}

}  // namespace jvmtap::agent
