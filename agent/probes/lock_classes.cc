#include "agent/probes/lock_classes.h"

#include "agent/jvm/references.h"
#include "agent/jvm/reflection.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kWindow = 16;
constexpr jint kFinal = 0x10;

}  // namespace

bool LockClass::IsLock(JNIEnv* jni, jobject blocker) {
  if (is_lock.load(std::memory_order_relaxed)) return true;
  // An application's own synchronizer is a lock from when it is first seen with an owner.
  if (queue.Owner(jni, blocker) == nullptr) return false;
  is_lock.store(true, std::memory_order_relaxed);
  return true;
}

void LockClasses::Classify(JNIEnv* jni, jclass type, LockClass& entry) {
  entry.can_be_shared = Extends(
      jvmti_, jni, type,
      {"Ljava/util/concurrent/locks/ReentrantReadWriteLock$Sync;",
       "Ljava/util/concurrent/locks/StampedLock;", "Ljava/util/concurrent/Semaphore$Sync;"});
  entry.is_lock = entry.can_be_shared ||
                  Extends(jvmti_, jni, type, {"Ljava/util/concurrent/locks/ReentrantLock$Sync;"});
  jint modifiers = 0;
  Local<> loader(jni);
  entry.is_jdk_final = entry.is_lock &&
                       jvmti_->GetClassModifiers(type, &modifiers) == JVMTI_ERROR_NONE &&
                       (modifiers & kFinal) != 0 &&
                       jvmti_->GetClassLoader(type, loader.out()) == JVMTI_ERROR_NONE && !loader;
  if (entry.is_lock || Extends(jvmti_, jni, type,
                               {"Ljava/util/concurrent/locks/AbstractQueuedSynchronizer;",
                                "Ljava/util/concurrent/locks/AbstractQueuedLongSynchronizer;"})) {
    entry.queue.Init(jvmti_, jni, type);
  } else if (Extends(
                 jvmti_, jni, type,
                 {"Ljava/util/concurrent/locks/AbstractQueuedSynchronizer$ConditionObject;",
                  "Ljava/util/concurrent/locks/AbstractQueuedLongSynchronizer$ConditionObject;"})) {
    entry.condition_lock = FindField(jvmti_, jni, type, {"this$0"});
  }
}

LockClass& LockClasses::Of(JNIEnv* jni, jobject object, SpareLockClass& spare) {
  if (LockClass* entry = Find(jni, object)) return *entry;
  Classify(jni, jni->GetObjectClass(object), *new (&spare.entry) LockClass{});
  return spare.entry;
}

LockClass* LockClasses::Find(JNIEnv* jni, jobject object) {
  std::atomic<LockClass*>& hint =
      hints_[MixHash(0, reinterpret_cast<uintptr_t>(jni)) % hints_.size()];
  LockClass* entry = hint.load(std::memory_order_acquire);
  const bool is_final = entry != nullptr && entry->is_jdk_final;
  if (is_final && jni->IsInstanceOf(object, static_cast<jclass>(entry->type.load())) == JNI_TRUE)
    return entry;
  jclass type = jni->GetObjectClass(object);
  if (entry != nullptr && !is_final && jni->IsSameObject(entry->type, type) == JNI_TRUE)
    return entry;
  entry = Search(jni, type);
  hint.store(entry, std::memory_order_release);
  return entry;
}

LockClass* LockClasses::Search(JNIEnv* jni, jclass type) {
  const uint32_t hash = IdentityHash(jvmti_, type);
  for (size_t step = 0; step < kWindow && hash != 0; ++step) {
    LockClass& entry = entries_[(hash + step) % entries_.size()];
    uint32_t found = entry.hash.load(std::memory_order_relaxed);
    if (found == 0 && entry.hash.compare_exchange_strong(found, hash)) {
      Classify(jni, type, entry);
      entry.type.store(NewWeak(jni, type), std::memory_order_release);
      return entry.type != nullptr ? &entry : nullptr;
    }
    if (found != hash) continue;
    jweak known = entry.type.load(std::memory_order_acquire);
    // Another thread is still filling it in.
    if (known == nullptr) break;
    if (jni->IsSameObject(known, type) == JNI_TRUE) return &entry;
  }
  return nullptr;
}

uint32_t LockClasses::Id(JNIEnv* jni, jobject object, uint32_t kind) {
  if (LockClass* entry = Find(jni, object)) return Id(jni, object, *entry, kind);
  LockClass spare{};
  return Id(jni, object, spare, kind);
}

uint32_t LockClasses::Id(JNIEnv* jni, jobject object, LockClass& entry, uint32_t kind) {
  std::atomic<uint64_t>& cached = entry.ids[kind - 1];
  const uint64_t known = cached.load(std::memory_order_acquire);
  if (known >> 32 == dictionary_.generation()) return static_cast<uint32_t>(known);
  const Local<jclass> type(jni, jni->GetObjectClass(object));
  Allocated<char> signature(jvmti_);
  if (jvmti_->GetClassSignature(type.get(), signature.out(), nullptr) != JVMTI_ERROR_NONE) return 0;
  Dictionary::Writer writer(dictionary_);
  const uint32_t id = writer.Tagged(DefinitionKind::kLockClass, signature.text(), kind);
  cached.store(uint64_t{writer.generation()} << 32 | id, std::memory_order_release);
  return id;
}

}  // namespace jvmtap::agent
