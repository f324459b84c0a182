// Runs native code as if a class of the JDK had called it. A JVM writes a warning to the
// application's standard output when anyone else binds one of the JDK's native methods anew.
#pragma once

#include <jni.h>

#include <functional>

#include "agent/hotspot/native_methods.h"

namespace jvmtap::agent {

// Once per process. Returns false, and does not run `work`, if the JVM refuses or if `natives`,
// which may be null, is wrong about a binding that is made on the way.
bool RunUnderBootFrames(JNIEnv* jni, const NativeMethods* natives,
                        const std::function<void()>& work);

}  // namespace jvmtap::agent
