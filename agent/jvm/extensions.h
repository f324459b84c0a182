// HotSpot's extensions to JVMTI, which are found by name. For the JVM's start.
#pragma once

#include <jvmti.h>

#include <string_view>

namespace jvmtap::agent {

// Null if this JVM lacks it.
jvmtiExtensionFunction FindExtensionFunction(jvmtiEnv* jvmti, std::string_view id);

// Returns false if this JVM lacks the event or refuses it.
bool EnableExtensionEvent(jvmtiEnv* jvmti, std::string_view id, jvmtiExtensionEvent callback);

}  // namespace jvmtap::agent
