#include "agent/jvm/reflection.h"

#include <algorithm>
#include <span>

#include "agent/jvm/references.h"

namespace jvmtap::agent {

jfieldID FindField(jvmtiEnv* jvmti, JNIEnv* jni, jclass type,
                   std::initializer_list<std::string_view> names) {
  jfieldID found = nullptr;
  for (Local<jclass> at(jni, jni->NewLocalRef(type)); at; at.Reset(jni->GetSuperclass(at.get()))) {
    jint count = 0;
    Allocated<jfieldID> fields(jvmti);
    if (jvmti->GetClassFields(at.get(), &count, fields.out()) != JVMTI_ERROR_NONE) return nullptr;
    for (jfieldID field : std::span(fields.get(), count)) {
      Allocated<char> name(jvmti);
      jvmti->GetFieldName(at.get(), field, name.out(), nullptr, nullptr);
      if (std::ranges::count(names, name.text()) != 0) found = field;
    }
  }
  return found;
}

bool Extends(jvmtiEnv* jvmti, JNIEnv* jni, jclass type,
             std::initializer_list<std::string_view> signatures) {
  for (Local<jclass> at(jni, jni->NewLocalRef(type)); at; at.Reset(jni->GetSuperclass(at.get()))) {
    Allocated<char> signature(jvmti);
    jvmti->GetClassSignature(at.get(), signature.out(), nullptr);
    if (std::ranges::count(signatures, signature.text()) != 0) return true;
  }
  return false;
}

std::string SystemProperty(jvmtiEnv* jvmti, const char* name) {
  Allocated<char> value(jvmti);
  jvmti->GetSystemProperty(name, value.out());
  return std::string(value.text());
}

}  // namespace jvmtap::agent
