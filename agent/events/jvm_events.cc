#include "agent/events/jvm_events.h"

#include <atomic>
#include <stdexcept>

#include "agent/events/park_hook.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

std::atomic<MonitorProbe*> monitor_probe{nullptr};

bool Enable(jvmtiEnv* jvmti, jvmtiEvent event) {
  return jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr) == JVMTI_ERROR_NONE;
}

}  // namespace

void RequestEvents(jvmtiEnv* jvmti, jvmtiEventVMInit on_start, jvmtiEventVMDeath on_exit) {
  // None of these slows the JVM by being held.
  jvmtiCapabilities potential{};
  jvmti->GetPotentialCapabilities(&potential);
  jvmtiCapabilities wanted{};
  wanted.can_generate_monitor_events = potential.can_generate_monitor_events;
  wanted.can_generate_native_method_bind_events = potential.can_generate_native_method_bind_events;
  wanted.can_generate_early_vmstart = potential.can_generate_early_vmstart;
  wanted.can_get_line_numbers = potential.can_get_line_numbers;

  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = on_start;
  callbacks.VMDeath = on_exit;
  callbacks.NativeMethodBind = OnNativeMethodBind;
  callbacks.MonitorContendedEnter = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jobject lock) {
    monitor_probe.load()->OnEnter(jni, thread, lock);
  };
  callbacks.MonitorContendedEntered = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jobject) {
    monitor_probe.load()->OnEntered(jni, thread);
  };

  if (jvmti->AddCapabilities(&wanted) != JVMTI_ERROR_NONE ||
      jvmti->SetEventCallbacks(&callbacks, sizeof(callbacks)) != JVMTI_ERROR_NONE ||
      !Enable(jvmti, JVMTI_EVENT_VM_INIT) || !Enable(jvmti, JVMTI_EVENT_VM_DEATH)) {
    throw std::runtime_error("the JVM refused its JVMTI events");
  }
  Enable(jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND);
}

void EnableProbes(jvmtiEnv* jvmti, JNIEnv* jni, MonitorProbe& monitors, ParkProbe& parks,
                  Mailbox& mailbox) {
  jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, nullptr);
  if (!ConnectParkHook(jvmti, jni, parks)) {
    mailbox.SetShortfall(fields::Feature::FEATURE_LOCK_WAITS, "Unsafe.park could not be hooked");
  }
  monitor_probe = &monitors;
  // The end first, so that no wait begins whose end is missed.
  if (!Enable(jvmti, JVMTI_EVENT_MONITOR_CONTENDED_ENTERED) ||
      !Enable(jvmti, JVMTI_EVENT_MONITOR_CONTENDED_ENTER)) {
    mailbox.SetShortfall(fields::Feature::FEATURE_MONITOR_WAITS, "the JVM refused monitor events");
  }
}

}  // namespace jvmtap::agent
