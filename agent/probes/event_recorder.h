// Records single events for the probes, on the thread where they happen. It never blocks.
#pragma once

#include <jvmti.h>

#include <string_view>

#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class EventRecorder {
 public:
  EventRecorder(jvmtiEnv* jvmti, WaitRecorder& waits) : jvmti_(jvmti), waits_(waits) {}

  // The event's weight is 0 if no one wants it.
  SingleEvent Begin(Kind kind, int64_t start_ns, int64_t end_ns) {
    return {kind, waits_.trace().singles.Admit(kind, end_ns - start_ns), start_ns,
            end_ns - start_ns};
  }
  SingleEvent Begin(Kind kind) { return {kind, waits_.trace().singles.Admit(kind), NowNs()}; }
  // Adds the calling thread and its stack.
  void Locate(JNIEnv* jni, jthread current, SingleEvent& event);

  // These finish an event.
  void Add(const SingleEvent& event) { waits_.trace().singles.Add(event); }
  void AddAbout(SingleEvent event, std::string_view subject, std::string_view member = {});
  void AddAbout(const SingleEvent& event, jclass type, std::string_view member = {});
  void AddAbout(const SingleEvent& event, JNIEnv* jni, jmethodID method);

 private:
  jvmtiEnv* jvmti_;
  WaitRecorder& waits_;
};

}  // namespace jvmtap::agent
