// Finds HotSpot's perf data region, which the sender then copies without entering the JVM.
#pragma once

#include <jni.h>

#include "agent/link/mailbox.h"

namespace jvmtap::agent {

// Gives `mailbox` the region, or the reason why there is none. For the JVM's start.
void FindPerfData(JNIEnv* jni, Mailbox& mailbox);

}  // namespace jvmtap::agent
