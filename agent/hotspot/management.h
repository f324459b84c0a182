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

  // Whether a boolean -XX flag is on. One that this JVM lacks is not.
  bool IsOn(std::string_view flag) const;
  // Whether each command's output takes room in the heap for good.
  bool keeps_garbage() const { return keeps_garbage_; }

  // Whether the heap is still not nearly full after so many more bytes.
  bool HasRoom(JNIEnv* jni, int64_t bytes = 0) const;

  // The command's output, which passes through the Java heap; nothing if the command threw, or was
  // not run because the heap is nearly full.
  std::optional<std::string> Execute(JNIEnv* jni, const char* command) const;

  // Loads a class of the JDK without initialising it. A new local reference, or null.
  jclass BootClass(JNIEnv* jni, const char* name) const;

 private:
  const VmStructs structs_;
  const bool keeps_garbage_ = IsOn("UseEpsilonGC");
  Survivors survivors_;
  jclass (*find_boot_class_)(JNIEnv*, const char*);
  jstring (*execute_)(JNIEnv*, jstring) = nullptr;
};

}  // namespace jvmtap::agent
