// Remembers what is known about each class that threads wait on. Any Java thread may call, without
// blocking. It holds classes weakly, and when it is full it still answers, only more slowly.
#pragma once

#include <jvmti.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/probes/lock_queue.h"
#include "agent/trace/dictionary.h"
#include "agent/trace/pages.h"

namespace jvmtap::agent {

// Zero bytes are a valid, unused state.
struct LockClass {
  // Whether a park for an instance is a wait for a lock, rather than for a condition, a latch or
  // work to do.
  bool IsLock(JNIEnv* jni, jobject blocker);

  std::atomic<uint32_t> hash;
  std::atomic<bool> is_lock;
  // It can be held without recording an owner.
  bool can_be_shared;
  // It has no subclass and is never unloaded, so one call tells whether an object is of it.
  bool is_jdk_final;
  // Stored last, when the rest is ready.
  std::atomic<jweak> type;
  LockQueue queue;
  // For a Condition: the field that leads to its lock.
  jfieldID condition_lock;
  // For each kind of wait: the dictionary's generation, over the id.
  std::array<std::atomic<uint64_t>, 3> ids;
};

// Room that is seldom needed. std::optional would clear it for every wait.
union SpareLockClass {
  SpareLockClass() {}  // NOLINT(modernize-use-equals-default): that would delete it.
  LockClass entry;
};

class LockClasses {
 public:
  LockClasses(jvmtiEnv* jvmti, Dictionary& dictionary) : jvmti_(jvmti), dictionary_(dictionary) {}

  // The entry for the class of `object`; or `spare`, filled in, if there is no room.
  LockClass& Of(JNIEnv* jni, jobject object, SpareLockClass& spare);

  // The dictionary id of `object`'s class with a wire WaitKind, or 0 if there is no room.
  uint32_t Id(JNIEnv* jni, jobject object, LockClass& entry, uint32_t kind);
  uint32_t Id(JNIEnv* jni, jobject object, uint32_t kind);

 private:
  // Null if there is no room.
  LockClass* Find(JNIEnv* jni, jobject object);
  LockClass* Search(JNIEnv* jni, jclass type);
  void Classify(JNIEnv* jni, jclass type, LockClass& entry);

  jvmtiEnv* jvmti_;
  Dictionary& dictionary_;
  Pages<LockClass> entries_{1024};
  // The class that each thread waited on last, as far as threads do not collide.
  std::array<std::atomic<LockClass*>, 1024> hints_{};
};

}  // namespace jvmtap::agent
