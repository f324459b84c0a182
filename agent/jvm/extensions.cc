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

bool EnableExtensionEvent(jvmtiEnv* jvmti, std::string_view id, jvmtiExtensionEvent callback) {
  jint count = 0;
  Allocated<jvmtiExtensionEventInfo> all(jvmti);
  if (jvmti->GetExtensionEvents(&count, all.out()) != JVMTI_ERROR_NONE) return false;
  jint index = 0;
  for (const jvmtiExtensionEventInfo& info : std::span(all.get(), count)) {
    if (Is(jvmti, info, id)) index = info.extension_event_index;
  }
  return index != 0 && jvmti->SetExtensionEventCallback(index, callback) == JVMTI_ERROR_NONE &&
         jvmti->SetEventNotificationMode(JVMTI_ENABLE, static_cast<jvmtiEvent>(index), nullptr) ==
             JVMTI_ERROR_NONE;
}

}  // namespace jvmtap::agent
