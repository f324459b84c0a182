#include "agent/jvm/extensions.h"

#include <span>

#include "agent/jvm/references.h"

namespace jvmtap::agent {
namespace {

// Frees what a function's and an event's description have in common, and says whether it is `id`.
template <typename Info>
bool Is(jvmtiEnv* jvmti, const Info& info, std::string_view id) {
  const Allocated<char> own_id(jvmti, info.id);
  const Allocated<char> description(jvmti, info.short_description);
  const Allocated<jvmtiParamInfo> parameters(jvmti, info.params);
  for (const jvmtiParamInfo& parameter : std::span(info.params, info.param_count)) {
    const Allocated<char> name(jvmti, parameter.name);
  }
  return own_id.text() == id;
}

}  // namespace

jvmtiExtensionFunction FindExtensionFunction(jvmtiEnv* jvmti, std::string_view id) {
  jint count = 0;
  Allocated<jvmtiExtensionFunctionInfo> all(jvmti);
  if (jvmti->GetExtensionFunctions(&count, all.out()) != JVMTI_ERROR_NONE) return nullptr;
  jvmtiExtensionFunction found = nullptr;
  for (const jvmtiExtensionFunctionInfo& info : std::span(all.get(), count)) {
    const Allocated<jvmtiError> errors(jvmti, info.errors);
    if (Is(jvmti, info, id)) found = info.func;
  }
  return found;
}

std::optional<ExtensionEvent> FindExtensionEvent(jvmtiEnv* jvmti, std::string_view id) {
  jint count = 0;
  Allocated<jvmtiExtensionEventInfo> all(jvmti);
  if (jvmti->GetExtensionEvents(&count, all.out()) != JVMTI_ERROR_NONE) return std::nullopt;
  std::optional<ExtensionEvent> found;
  for (const jvmtiExtensionEventInfo& info : std::span(all.get(), count)) {
    if (Is(jvmti, info, id)) found = {info.extension_event_index, info.param_count};
  }
  return found;
}

bool SetExtensionEvent(jvmtiEnv* jvmti, ExtensionEvent event, jvmtiExtensionEvent callback) {
  return jvmti->SetExtensionEventCallback(event.index, callback) == JVMTI_ERROR_NONE &&
         jvmti->SetEventNotificationMode(callback != nullptr ? JVMTI_ENABLE : JVMTI_DISABLE,
                                         static_cast<jvmtiEvent>(event.index),
                                         nullptr) == JVMTI_ERROR_NONE;
}

bool EnableExtensionEvent(jvmtiEnv* jvmti, std::string_view id, jvmtiExtensionEvent callback) {
  const std::optional<ExtensionEvent> event = FindExtensionEvent(jvmti, id);
  return event && SetExtensionEvent(jvmti, *event, callback);
}

}  // namespace jvmtap::agent
