#include "agent/probes/event_recorder.h"

#include "agent/jvm/references.h"

namespace jvmtap::agent {

void EventRecorder::Locate(JNIEnv* jni, jthread current, SingleEvent& event) {
  if (current == nullptr) return;
  const Party party = waits_.Identify(jni, current);
  event.thread = party.thread;
  event.thread_name = party.name;
  event.stack = waits_.stacks().RecordRunning(jni, current);
}

void EventRecorder::AddAbout(SingleEvent event, std::string_view subject, std::string_view member) {
  Dictionary::Writer writer(waits_.trace().dictionary);
  event.subject = subject.empty() ? 0 : writer.Text(subject);
  event.member = member.empty() ? 0 : writer.Text(member);
  // Without its names, the daemon could not tell whose it is.
  if (event.subject == 0 || (event.member == 0 && !member.empty()))
    return waits_.trace().singles.CountLost(event.kind, event.weight);
  Add(event);
}

void EventRecorder::AddAbout(const SingleEvent& event, jclass type, std::string_view member) {
  Allocated<char> signature(jvmti_);
  jvmti_->GetClassSignature(type, signature.out(), nullptr);
  AddAbout(event, signature.text(), member);
}

void EventRecorder::AddAbout(const SingleEvent& event, JNIEnv* jni, jmethodID method) {
  Local<jclass> type(jni);
  Allocated<char> name(jvmti_);
  jvmti_->GetMethodDeclaringClass(method, type.out());
  jvmti_->GetMethodName(method, name.out(), nullptr, nullptr);
  AddAbout(event, type.get(), name.text());
}

}  // namespace jvmtap::agent
