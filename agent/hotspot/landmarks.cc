#include "agent/hotspot/landmarks.h"

#include <stdexcept>

namespace jvmtap::agent {

Landmarks::Landmarks(const VmStructs& structs, const JavaThreadLayout& threads, JNIEnv* jni)
    : threads_(threads), thread_state_(structs.Require({"JavaThread"}, "_thread_state")) {
  const uintptr_t region = Peek<uintptr_t>(structs.Require({"Universe"}, "_collectedHeap")) +
                           structs.Require({"CollectedHeap"}, "_reserved");
  heap_start_ = Peek<uintptr_t>(region + structs.Require({"MemRegion"}, "_start"));
  heap_end_ = heap_start_ +
              Peek<size_t>(region + structs.Require({"MemRegion"}, "_word_size")) * sizeof(void*);
  if (!InNativeCode(jni)) throw std::runtime_error("the JVM's thread states are not as expected");
}

bool Landmarks::InNativeCode(JNIEnv* jni) const {
  constexpr int32_t kThreadInNative = 4;
  return Peek<int32_t>(threads_.Of(jni) + thread_state_) == kThreadInNative;
}

}  // namespace jvmtap::agent
