#include "agent/events/watch_marks.h"

#include <algorithm>
#include <span>

#include "agent/jvm/references.h"

namespace jvmtap::agent {

std::string WatchMarks::Add(JNIEnv* jni, const Subscription& watch) {
  std::string refusal;
  ForEachKind(watch.kinds & kWatchKinds, [&](Kind kind) {
    Marks& marks = marks_[{kind, watch.class_name, watch.member}];
    if (marks.users++ == 0 && refusal.empty()) refusal = Place(jni, kind, watch, marks);
  });
  if (!refusal.empty()) Remove(jni, watch);
  return refusal;
}

void WatchMarks::Remove(JNIEnv* jni, const Subscription& watch) {
  ForEachKind(watch.kinds & kWatchKinds, [&](Kind kind) {
    const auto found = marks_.find({kind, watch.class_name, watch.member});
    if (found == marks_.end() || --found->second.users > 0) return;
    for (const Mark& mark : found->second.items) {
      Set(kind, mark, false);
      jni->DeleteGlobalRef(mark.type);
    }
    marks_.erase(found);
  });
}

std::string WatchMarks::Place(JNIEnv* jni, Kind kind, const Subscription& watch, Marks& marks) {
  std::string wanted = "L" + watch.class_name + ";";
  std::ranges::replace(wanted, '.', '/');
  const LocalFrame references(jni);
  jint count = 0;
  Allocated<jclass> classes(jvmti_);
  jvmti_->GetLoadedClasses(&count, classes.out());
  std::string refusal = "no class named " + watch.class_name +
                        " is loaded; give its package too, and write Outer$Inner for a nested one";
  for (jclass type : std::span(classes.get(), count)) {
    Allocated<char> signature(jvmti_);
    jvmti_->GetClassSignature(type, signature.out(), nullptr);
    if (signature.text() != wanted) continue;
    // The agent reads these classes' fields and calls their methods, and would watch itself.
    Local<> loader(jni);
    jvmti_->GetClassLoader(type, loader.out());
    if (!loader) return "the JDK's core classes cannot be watched";
    refusal = watch.class_name + " declares no " +
              (kind == Kind::kMethodCall ? "method with code" : "field") + " named " +
              watch.member + ", or has not been used yet";
    for (Mark mark : MembersNamed(kind, type, watch.member)) {
      marks.items.reserve(marks.items.size() + 1);
      if (!Set(kind, mark, true)) continue;
      mark.type = static_cast<jclass>(jni->NewGlobalRef(type));
      marks.items.push_back(mark);
    }
  }
  return marks.items.empty() ? refusal : "";
}

std::vector<WatchMarks::Mark> WatchMarks::MembersNamed(Kind kind, jclass type,
                                                       const std::string& name) const {
  jint count = 0;
  Allocated<jmethodID> methods(jvmti_);
  Allocated<jfieldID> fields(jvmti_);
  const bool is_method = kind == Kind::kMethodCall;
  const jvmtiError error = is_method ? jvmti_->GetClassMethods(type, &count, methods.out())
                                     : jvmti_->GetClassFields(type, &count, fields.out());
  std::vector<Mark> found;
  for (jint i = 0; error == JVMTI_ERROR_NONE && i < count; ++i) {
    const Mark mark{type, is_method ? nullptr : fields.get()[i],
                    is_method ? methods.get()[i] : nullptr};
    Allocated<char> own_name(jvmti_);
    jint modifiers = 0;
    if (is_method) {
      jvmti_->GetMethodName(mark.method, own_name.out(), nullptr, nullptr);
      jvmti_->GetMethodModifiers(mark.method, &modifiers);
    } else {
      jvmti_->GetFieldName(type, mark.field, own_name.out(), nullptr, nullptr);
    }
    // A bridge only calls the method that it stands for; the other two have no code.
    constexpr jint kBridgeNativeOrAbstract = 0x40 | 0x100 | 0x400;
    if (own_name.text() == name && (modifiers & kBridgeNativeOrAbstract) == 0)
      found.push_back(mark);
  }
  return found;
}

bool WatchMarks::Set(Kind kind, const Mark& mark, bool on) const {
  jvmtiError error = JVMTI_ERROR_NONE;
  if (kind == Kind::kFieldRead) {
    error = on ? jvmti_->SetFieldAccessWatch(mark.type, mark.field)
               : jvmti_->ClearFieldAccessWatch(mark.type, mark.field);
  } else if (kind == Kind::kFieldWrite) {
    error = on ? jvmti_->SetFieldModificationWatch(mark.type, mark.field)
               : jvmti_->ClearFieldModificationWatch(mark.type, mark.field);
  } else {
    error = on ? jvmti_->SetBreakpoint(mark.method, 0) : jvmti_->ClearBreakpoint(mark.method, 0);
  }
  return error == JVMTI_ERROR_NONE;
}

}  // namespace jvmtap::agent
