#include "agent/events/jvm_events.h"

#include <array>
#include <atomic>
#include <bit>
#include <cstdarg>
#include <stdexcept>

#include "agent/events/park_hook.h"
#include "agent/jvm/extensions.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

namespace feature = fields::Feature;

std::atomic<const Probes*> routes{nullptr};

bool Enable(jvmtiEnv* jvmti, jvmtiEvent event) {
  return jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr) == JVMTI_ERROR_NONE;
}

// can_support_virtual_threads, which headers before JDK 21 have no name for.
using CapabilityWords = std::array<uint64_t, 2>;
constexpr uint64_t kVirtualThreadsBit = uint64_t{1} << 44;

bool SupportsVirtualThreads(const jvmtiCapabilities& capabilities) {
  return (std::bit_cast<CapabilityWords>(capabilities)[0] & kVirtualThreadsBit) != 0;
}

template <void (ParkProbe::*kHandle)(JNIEnv*, jthread)>
void JNICALL OnMountEvent(jvmtiEnv* jvmti, ...) {
  va_list arguments;
  va_start(arguments, jvmti);
  JNIEnv* jni = va_arg(arguments, JNIEnv*);
  jthread thread = va_arg(arguments, jthread);
  va_end(arguments);
  (routes.load()->parks.*kHandle)(jni, thread);
}

// Returns why not, if not.
const char* EnableMountEvents(jvmtiEnv* jvmti, const Options& options) {
  jvmtiCapabilities held{};
  jvmti->GetCapabilities(&held);
  if (!SupportsVirtualThreads(held)) return "";
  if (!options.virtual_threads) {
    return "to see them wait for java.util.concurrent locks, start the agent with "
           "virtual-threads=on";
  }
  return EnableExtensionEvent(jvmti, "com.sun.hotspot.events.VirtualThreadMount",
                              OnMountEvent<&ParkProbe::OnMount>) &&
                 EnableExtensionEvent(jvmti, "com.sun.hotspot.events.VirtualThreadUnmount",
                                      OnMountEvent<&ParkProbe::OnUnmount>)
             ? ""
             : "the JVM refused its mount events";
}

}  // namespace

void RequestEvents(jvmtiEnv* jvmti, jvmtiEventVMInit on_start, jvmtiEventVMDeath on_exit) {
  // None of these slows the JVM by being held.
  jvmtiCapabilities potential{};
  jvmti->GetPotentialCapabilities(&potential);
  auto wanted = std::bit_cast<jvmtiCapabilities>(
      CapabilityWords{SupportsVirtualThreads(potential) ? kVirtualThreadsBit : 0, 0});
  wanted.can_generate_monitor_events = potential.can_generate_monitor_events;
  wanted.can_generate_native_method_bind_events = potential.can_generate_native_method_bind_events;
  wanted.can_generate_early_vmstart = potential.can_generate_early_vmstart;
  wanted.can_generate_garbage_collection_events = 1;
  wanted.can_get_line_numbers = potential.can_get_line_numbers;
  wanted.can_get_thread_cpu_time = potential.can_get_thread_cpu_time;

  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = on_start;
  callbacks.VMDeath = on_exit;
  callbacks.NativeMethodBind = OnNativeMethodBind;
  callbacks.GarbageCollectionStart = [](jvmtiEnv*) {
    routes.load()->stacks.OnCollection();
    routes.load()->gc_snapshots.OnStart();
  };
  callbacks.GarbageCollectionFinish = [](jvmtiEnv*) { routes.load()->gc_snapshots.OnFinish(); };
  callbacks.MonitorContendedEnter = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jobject lock) {
    routes.load()->monitors.OnEnter(jni, thread, lock);
  };
  callbacks.MonitorContendedEntered = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jobject) {
    routes.load()->monitors.OnEntered(jni, thread);
  };
  callbacks.MonitorWait = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jobject lock, jlong) {
    routes.load()->monitors.OnWait(jni, thread, lock);
  };
  callbacks.MonitorWaited = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jobject lock,
                               jboolean timed_out) {
    routes.load()->monitors.OnWaited(jni, thread, lock, timed_out == JNI_TRUE);
  };

  if (jvmti->AddCapabilities(&wanted) != JVMTI_ERROR_NONE ||
      jvmti->SetEventCallbacks(&callbacks, sizeof(callbacks)) != JVMTI_ERROR_NONE ||
      !Enable(jvmti, JVMTI_EVENT_VM_INIT) || !Enable(jvmti, JVMTI_EVENT_VM_DEATH)) {
    throw std::runtime_error("the JVM refused its JVMTI events");
  }
  Enable(jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND);
}

void EnableProbes(jvmtiEnv* jvmti, JNIEnv* jni, const Probes& probes, const Options& options,
                  Mailbox& mailbox) {
  routes = &probes;
  Enable(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
  Enable(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_START);
  jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, nullptr);
  if (!ConnectParkHooks(jvmti, jni, probes.parks, probes.releases)) {
    mailbox.SetShortfall(feature::FEATURE_LOCK_WAITS, "Unsafe.park could not be hooked");
  }
  // Ends first, so that no wait begins whose end is missed.
  if (!Enable(jvmti, JVMTI_EVENT_MONITOR_CONTENDED_ENTERED) ||
      !Enable(jvmti, JVMTI_EVENT_MONITOR_CONTENDED_ENTER) ||
      !Enable(jvmti, JVMTI_EVENT_MONITOR_WAITED) || !Enable(jvmti, JVMTI_EVENT_MONITOR_WAIT)) {
    mailbox.SetShortfall(feature::FEATURE_MONITOR_WAITS, "the JVM refused monitor events");
  }
  mailbox.SetShortfall(feature::FEATURE_VIRTUAL_THREAD_PARKS, EnableMountEvents(jvmti, options));
}

}  // namespace jvmtap::agent
