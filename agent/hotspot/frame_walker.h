// Knows how HotSpot lays out frames on x86-64, and turns the calling thread's stack into a Shape.
// Any platform thread may call, from a JVMTI callback or a native method.
#pragma once

#include <jvmti.h>

#include <optional>
#include <span>

#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/java_thread.h"
#include "agent/hotspot/vm_structs.h"
#include "agent/trace/shape_tree.h"

namespace jvmtap::agent {

class FrameWalker {
 public:
  // Throws std::runtime_error if the JVM lacks something.
  FrameWalker(const VmStructs& structs, const JavaThreadLayout& threads, int java_major);

  // The Method that an id stands for. It changes when the class is redefined or unloaded.
  static uintptr_t MethodOf(jmethodID id) {
    return Peek<uintptr_t>(reinterpret_cast<uintptr_t>(id));
  }

  // Empty if the thread has no Java frames.
  std::optional<RawStack> Top(JNIEnv* jni) const;

  // Fills `shape`, checking each frame against the JVM's own `trace` of the same stack. Returns
  // false if they disagree or a frame is of a kind that cannot be recognised again.
  bool Describe(std::span<const jvmtiFrameInfo> trace, bool truncated, Shape& shape) const;

 private:
  struct Frame {
    uintptr_t sp, fp, pc;
  };

  // The Java frame before the JVM or JNI code that called into Java; its sp is 0 if there is none.
  Frame BeforeEntry(const Frame& entry, Shape& shape) const;
  // The caller, given the addresses where its pc and fp are saved.
  Frame Caller(uintptr_t sp, uintptr_t saved_fp, uintptr_t saved_pc, Shape& shape) const;

  JavaThreadLayout threads_;
  CodeCache code_;
  uintptr_t thread_anchor_, call_anchor_;
  uintptr_t anchor_sp_, anchor_fp_, anchor_pc_;
  uintptr_t bytecode_pointer_below_fp_;
};

}  // namespace jvmtap::agent
