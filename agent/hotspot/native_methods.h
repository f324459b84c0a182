// Tells which function a native method is bound to, which JVMTI reports only while it binds. Any
// Java thread may call.
#pragma once

#include <jni.h>

#include "agent/hotspot/frame_walker.h"
#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

class NativeMethods {
 public:
  // Throws std::runtime_error if the JVM does not describe its methods.
  explicit NativeMethods(const VmStructs& structs) : method_bytes_(structs.SizeOf("Method")) {}

  // The address follows the JVM's record of the method. To be tried on a known binding first.
  void* FunctionOf(jmethodID method) const {
    return Peek<void*>(FrameWalker::MethodOf(method) + method_bytes_);
  }

 private:
  uintptr_t method_bytes_;
};

}  // namespace jvmtap::agent
