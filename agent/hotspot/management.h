// Runs diagnostic commands through the JVM's management table, without loading any MXBean. Any
// thread that is attached to the JVM may call, once the JVM has started.
#pragma once

#include <jni.h>

#include <optional>
#include <string>

#include "agent/hotspot/survivors.h"
#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

// Whether the JVM loses a block of memory for each command that is given an argument which has a
// default, such as scale=.
inline bool LeaksArguments(int java_major) { return java_major < 21; }

class Management {
 public:
  // Throws std::runtime_error if the table is of an unknown version.
  explicit Management(const VmStructs& structs);

  // The value of an -XX flag of this type, or zero if the JVM has none of that name.
  template <typename T>
  T Flag(std::string_view name) const {
    const uintptr_t address = AddressOf(name);
    return address != 0 ? Peek<T>(address) : T{};
  }
  // Whether each command's output takes room in the heap for good.
  bool keeps_garbage() const { return keeps_garbage_; }
  // Nearly the largest number if there is no limit.
  size_t max_metaspace_bytes() const { return max_metaspace_bytes_; }

  // Whether the heap is still not nearly full after so many more bytes.
  bool HasRoom(JNIEnv* jni, int64_t bytes = 0) const;

  // The command's output, which passes through the Java heap; nothing if the command threw, or was
  // not run because the heap is nearly full.
  std::optional<std::string> Execute(JNIEnv* jni, const char* command) const;

  // Loads a class of the JDK without initialising it. A new local reference, or null.
  jclass BootClass(JNIEnv* jni, const char* name) const;

 private:
  uintptr_t AddressOf(std::string_view flag) const;

  const VmStructs structs_;
  const bool keeps_garbage_ = Flag<bool>("UseEpsilonGC");
  const size_t max_metaspace_bytes_ = Flag<size_t>("MaxMetaspaceSize");
  Survivors survivors_;
  jclass (*find_boot_class_)(JNIEnv*, const char*);
  jstring (*execute_)(JNIEnv*, jstring) = nullptr;
};

}  // namespace jvmtap::agent
