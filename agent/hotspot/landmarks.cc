#include "agent/hotspot/landmarks.h"

#include <stdexcept>
#include <vector>

namespace jvmtap::agent {
namespace {

// The tables do not have the depth of a thread's JNI critical regions, so this looks for the field
// that follows it. A collector that pins objects need not wait for them and keeps no depth. G1's
// count of pins may be found instead, which can be negative outside a region.
std::optional<uintptr_t> FindCriticalDepth(JNIEnv* jni, uintptr_t thread, size_t thread_bytes) {
  std::vector<uintptr_t> offsets;
  for (uintptr_t offset = 0; offset < thread_bytes; offset += sizeof(int32_t))
    offsets.push_back(offset);
  const auto expect = [&](int32_t depth) {
    std::erase_if(offsets, [&](uintptr_t at) { return Peek<int32_t>(thread + at) != depth; });
  };
  jbyteArray array = jni->NewByteArray(1);
  if (array == nullptr) {
    jni->ExceptionClear();
    throw std::runtime_error("the Java heap was full as the agent started");
  }
  void* outer = jni->GetPrimitiveArrayCritical(array, nullptr);
  expect(1);
  void* inner = jni->GetPrimitiveArrayCritical(array, nullptr);
  expect(2);
  jni->ReleasePrimitiveArrayCritical(array, inner, JNI_ABORT);
  expect(1);
  jni->ReleasePrimitiveArrayCritical(array, outer, JNI_ABORT);
  expect(0);
  jni->DeleteLocalRef(array);
  return offsets.empty() ? std::nullopt : std::optional(offsets.front());
}

}  // namespace

Landmarks::Landmarks(const VmStructs& structs, const JavaThreadLayout& threads, JNIEnv* jni)
    : threads_(threads),
      thread_state_(structs.Require({"JavaThread"}, "_thread_state")),
      critical_depth_(FindCriticalDepth(jni, threads.Of(jni), structs.SizeOf("JavaThread"))) {
  const uintptr_t region = Peek<uintptr_t>(structs.Require({"Universe"}, "_collectedHeap")) +
                           structs.Require({"CollectedHeap"}, "_reserved");
  heap_start_ = Peek<uintptr_t>(region + structs.Require({"MemRegion"}, "_start"));
  heap_end_ = heap_start_ +
              Peek<size_t>(region + structs.Require({"MemRegion"}, "_word_size")) * sizeof(void*);
  if (!MayEnter(jni)) throw std::runtime_error("the JVM's thread states are not as expected");
}

bool Landmarks::MayEnter(JNIEnv* jni) const {
  constexpr int32_t kThreadInNative = 4;
  const uintptr_t thread = threads_.Of(jni);
  return Peek<int32_t>(thread + thread_state_) == kThreadInNative &&
         (!critical_depth_ || Peek<int32_t>(thread + *critical_depth_) <= 0);
}

}  // namespace jvmtap::agent
