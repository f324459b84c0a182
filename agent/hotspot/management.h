// Runs diagnostic commands through the JVM's management table, without loading any MXBean. Any
// thread that is attached to the JVM may call, once the JVM has started.
#pragma once

#include <jni.h>

#include <optional>
#include <string>

#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

class Management {
 public:
  // Throws std::runtime_error if the table is of an unknown version.
  explicit Management(const VmStructs& structs);

  // The command's output, or nothing if it threw. The output passes through the Java heap.
  std::optional<std::string> Execute(JNIEnv* jni, const char* command) const;

 private:
  jstring (*execute_)(JNIEnv*, jstring) = nullptr;
};

}  // namespace jvmtap::agent
