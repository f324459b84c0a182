// Ownership of JNI references and JVMTI allocations. Each belongs to the thread that made it.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <new>
#include <string_view>
#include <utility>

namespace jvmtap::agent {

// Clears a pending Java exception and says whether there was one. Not for application threads:
// merely asking makes the JVM deliver a Thread.stop, which this would then swallow.
inline bool Threw(JNIEnv* jni) {
  if (jni->ExceptionCheck() == JNI_FALSE) return false;
  jni->ExceptionClear();
  return true;
}

// Null if native memory has run out.
inline jweak NewWeak(JNIEnv* jni, jobject object) {
  jweak reference = jni->NewWeakGlobalRef(object);
  if (reference == nullptr) jni->ExceptionClear();
  return reference;
}

inline uint32_t IdentityHash(jvmtiEnv* jvmti, jobject object) {
  jint hash = 0;
  jvmti->GetObjectHashCode(object, &hash);
  return hash;
}

// Frees all local references that are made while it lives.
class LocalFrame {
 public:
  // Throws std::bad_alloc if the JVM refuses.
  explicit LocalFrame(JNIEnv* jni) : jni_(jni) {
    // The capacity is only a limit for -Xcheck:jni to warn at.
    if (jni->PushLocalFrame(65536) != JNI_OK) {
      Threw(jni);
      throw std::bad_alloc();
    }
  }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() { jni_->PopLocalFrame(nullptr); }

 private:
  JNIEnv* jni_;
};

// A local reference. The JVM frees those of a callback when it returns, so the per-event paths
// hold their few references bare and save the call.
template <typename T = jobject>
class Local {
 public:
  explicit Local(JNIEnv* jni, jobject reference = nullptr)
      : jni_(jni), reference_(static_cast<T>(reference)) {}
  Local(Local&& other) noexcept
      : jni_(other.jni_), reference_(std::exchange(other.reference_, nullptr)) {}
  ~Local() { Reset(); }

  void Reset(jobject reference = nullptr) {
    if (reference_ != nullptr) jni_->DeleteLocalRef(reference_);
    reference_ = static_cast<T>(reference);
  }
  T get() const { return reference_; }
  // For a JVMTI call to fill.
  T* out() { return &reference_; }
  explicit operator bool() const { return reference_ != nullptr; }

 private:
  JNIEnv* jni_;
  T reference_;
};

// Memory that a JVMTI call has returned.
template <typename T>
class Allocated {
 public:
  explicit Allocated(jvmtiEnv* jvmti, T* memory = nullptr) : jvmti_(jvmti), memory_(memory) {}
  Allocated(const Allocated&) = delete;
  Allocated& operator=(const Allocated&) = delete;
  ~Allocated() {
    if (memory_ != nullptr) jvmti_->Deallocate(reinterpret_cast<unsigned char*>(memory_));
  }

  T* get() const { return memory_; }
  // For a JVMTI call to fill.
  T** out() { return &memory_; }
  // Empty if the call failed.
  std::string_view text() const { return memory_ != nullptr ? memory_ : ""; }

 private:
  jvmtiEnv* jvmti_;
  T* memory_;
};

}  // namespace jvmtap::agent
