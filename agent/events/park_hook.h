// Puts the agent in front of Unsafe.park and Unsafe.unpark, where all java.util.concurrent waiting
// ends up. There is one of each, so the state is the process's.
#pragma once

#include <jvmti.h>

#include "agent/hotspot/native_methods.h"
#include "agent/probes/park_probe.h"
#include "agent/probes/release_probe.h"

namespace jvmtap::agent {

// The NativeMethodBind callback, to be enabled from the agent's load until ConnectParkHooks.
void JNICALL OnNativeMethodBind(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread, jmethodID method,
                                void* address, void** new_address);

// Hooks the methods unless that has. After an attach it needs `natives`, which may be null. Returns
// false if they could not be hooked.
bool ConnectParkHooks(jvmtiEnv* jvmti, JNIEnv* jni, const NativeMethods* natives,
                      ReleaseProbe& releases);

// A hook is never taken out, since threads sleep in it. Without a probe it only passes the call on.
void RouteParks(ParkProbe* probe);

}  // namespace jvmtap::agent
