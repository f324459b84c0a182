// The Java heap's size as java.lang.Runtime gives it, which is current under every collector and
// allocates nothing. For agent threads.
#pragma once

#include <jni.h>

#include <cstdint>
#include <optional>

namespace jvmtap::agent {

struct HeapUse {
  int64_t used_bytes;
  int64_t committed_bytes;
  int64_t max_bytes;
};

std::optional<HeapUse> ReadHeapUse(JNIEnv* jni);

// Allocating in a full heap would cause full collections, and could be the allocation that ends a
// JVM with -XX:+ExitOnOutOfMemoryError. `taken_bytes` of what is free do not count.
bool HeapHasRoom(JNIEnv* jni, int64_t taken_bytes = 0);

}  // namespace jvmtap::agent
