// Carries out the controller's decisions in the JVM: a kind that is off raises no JVMTI event and
// passes through no hook. One thread at a time calls.
#pragma once

#include <jvmti.h>

#include <array>
#include <cstdint>

#include "agent/control/switchboard.h"
#include "agent/events/jvm_events.h"
#include "agent/events/watch_marks.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

// A platform thread, for any Java thread to switch.
class JvmThread final : public SwitchedThread {
 public:
  JvmThread(jvmtiEnv* jvmti, JNIEnv* jni, WaitRecorder& waits, jthread thread)
      : jvmti_(jvmti), jni_(jni), waits_(waits), thread_(thread) {}

  // A carrier's storage and events are those of whichever virtual thread it carries.
  bool CanBeSwitched() const { return !waits_.virtual_threads().IsCarrier(jni_, thread_); }

  const char* name() override;
  Kinds kinds() override { return waits_.OwnKinds(thread_); }
  void Switch(Kinds changed, Kinds kinds) override;

 private:
  jvmtiEnv* jvmti_;
  JNIEnv* jni_;
  WaitRecorder& waits_;
  jthread thread_;
  const char* name_ = nullptr;
  std::array<char, fields::Limit::LIMIT_TEXT_BYTES> buffer_;
};

class JvmSwitchboard final : public Switchboard {
 public:
  // `is_late` if the JVM has been running without the agent.
  JvmSwitchboard(jvmtiEnv* jvmti, const Probes& probes, int64_t kept_other_wait_ns, bool is_late)
      : jvmti_(jvmti),
        probes_(probes),
        kept_other_wait_ns_(kept_other_wait_ns),
        is_late_(is_late),
        marks_(jvmti) {}

  // The calling thread's, before anything else.
  void Enter(JNIEnv* jni) { jni_ = jni; }

  void Switch(const Demand& demand) override;
  void ForEachThread(const std::function<void(SwitchedThread&)>& visit) override;
  std::string Arm(const Subscription& watch) override { return marks_.Add(jni_, watch); }
  void Disarm(const Subscription& watch) override { marks_.Remove(jni_, watch); }

  // After each round of switching: finds threads that blocked while their kind was off, and turns
  // off the events that end waits once none is left to end.
  void Settle();

  // When a kind was last turned on everywhere, or 0 if that was at the JVM's start.
  int64_t since_ns(Kind kind) const { return since_ns_[IndexOf(kind)]; }

 private:
  void SetEvent(jvmtiEvent event, bool on);
  bool IsOn(jvmtiEvent event) const { return on_[event - JVMTI_MIN_EVENT_TYPE_VAL]; }

  jvmtiEnv* jvmti_;
  JNIEnv* jni_ = nullptr;
  const Probes& probes_;
  const int64_t kept_other_wait_ns_;
  bool is_late_;
  WatchMarks marks_;
  std::array<bool, JVMTI_MAX_EVENT_TYPE_VAL - JVMTI_MIN_EVENT_TYPE_VAL + 1> on_{};
  Demand demand_;
  int64_t switched_ns_ = 0;
  Kinds straggling_ = 0;
  std::array<int64_t, kKindCount> since_ns_{};
};

}  // namespace jvmtap::agent
