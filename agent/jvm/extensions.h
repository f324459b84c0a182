// HotSpot's extensions to JVMTI, which are found by name. Not for callbacks.
#pragma once

#include <jvmti.h>

#include <optional>
#include <string_view>

namespace jvmtap::agent {

// Null if this JVM lacks it.
jvmtiExtensionFunction FindExtensionFunction(jvmtiEnv* jvmti, std::string_view id);

struct ExtensionEvent {
  jint index;
  jint parameters;
};
std::optional<ExtensionEvent> FindExtensionEvent(jvmtiEnv* jvmti, std::string_view id);
// A null `callback` disables it. Returns false if the JVM refuses.
bool SetExtensionEvent(jvmtiEnv* jvmti, ExtensionEvent event, jvmtiExtensionEvent callback);

// Returns false if this JVM lacks the event or refuses it.
bool EnableExtensionEvent(jvmtiEnv* jvmti, std::string_view id, jvmtiExtensionEvent callback);

}  // namespace jvmtap::agent
