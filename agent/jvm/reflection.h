// Looks at classes and properties through JVMTI, which runs no Java code and throws nothing. Any
// Java thread may call.
#pragma once

#include <jvmti.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace jvmtap::agent {

// The field of `type` or a superclass that has one of `names`, or null. Of several, it is the one
// highest up, so that an application's subclass cannot hide the JDK's field with its own.
jfieldID FindField(jvmtiEnv* jvmti, JNIEnv* jni, jclass type,
                   std::initializer_list<std::string_view> names);

// Whether `type` or a superclass has one of `signatures`.
bool Extends(jvmtiEnv* jvmti, JNIEnv* jni, jclass type,
             std::initializer_list<std::string_view> signatures);

// Empty if it is not set. It allocates, so it is not for callbacks on application threads.
std::string SystemProperty(jvmtiEnv* jvmti, const char* name);

}  // namespace jvmtap::agent
