// Puts the agent in front of Unsafe.park, where all java.util.concurrent waiting ends up. There is
// one such native method, so the state is the process's.
#pragma once

#include <jvmti.h>

#include "agent/probes/park_probe.h"

namespace jvmtap::agent {

// The NativeMethodBind callback, to be enabled from the agent's load until ConnectParkHook.
void JNICALL OnNativeMethodBind(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread, jmethodID method,
                                void* address, void** new_address);

// Lets `probe` see every park from now on. Returns false if the method could not be hooked.
bool ConnectParkHook(jvmtiEnv* jvmti, JNIEnv* jni, ParkProbe& probe);

}  // namespace jvmtap::agent
