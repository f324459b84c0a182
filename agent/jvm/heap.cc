#include "agent/jvm/heap.h"

#include <algorithm>

#include "agent/jvm/references.h"

namespace jvmtap::agent {

std::optional<HeapUse> ReadHeapUse(JNIEnv* jni) {
  const Local<jclass> type(jni, jni->FindClass("java/lang/Runtime"));
  if (Threw(jni)) return std::nullopt;
  jmethodID get = jni->GetStaticMethodID(type.get(), "getRuntime", "()Ljava/lang/Runtime;");
  if (Threw(jni)) return std::nullopt;
  const Local<> runtime(jni, jni->CallStaticObjectMethod(type.get(), get));
  if (Threw(jni)) return std::nullopt;
  const auto bytes = [&](const char* name) -> int64_t {
    jmethodID method = jni->GetMethodID(type.get(), name, "()J");
    const int64_t value = Threw(jni) ? -1 : jni->CallLongMethod(runtime.get(), method);
    return Threw(jni) ? -1 : value;
  };
  const int64_t committed = bytes("totalMemory");
  const int64_t free = bytes("freeMemory");
  // The heap may have been resized between the calls.
  if (free < 0 || free > committed || committed != bytes("totalMemory")) return std::nullopt;
  return HeapUse{committed - free, committed, bytes("maxMemory")};
}

bool HeapHasRoom(JNIEnv* jni, int64_t taken_bytes) {
  std::optional<HeapUse> heap = ReadHeapUse(jni);
  if (!heap) heap = ReadHeapUse(jni);
  return heap && heap->max_bytes - heap->used_bytes - taken_bytes >
                     std::max<int64_t>(heap->max_bytes / 10, 4 << 20);
}

}  // namespace jvmtap::agent
