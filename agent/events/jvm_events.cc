#include "agent/events/jvm_events.h"

#include <array>
#include <atomic>
#include <bit>
#include <cstdarg>
#include <stdexcept>

#include "agent/events/jvm_switchboard.h"
#include "agent/events/park_hook.h"
#include "agent/jvm/extensions.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

namespace feature = fields::Feature;

constexpr char kClassUnload[] = "com.sun.hotspot.events.ClassUnload";

std::atomic<const Probes*> routes{nullptr};
std::atomic<Controller*> thread_controller{nullptr};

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

void JNICALL OnClassUnload(jvmtiEnv* jvmti, ...) {
  va_list arguments;
  va_start(arguments, jvmti);
  va_arg(arguments, JNIEnv*);
  const char* name = va_arg(arguments, const char*);
  va_end(arguments);
  routes.load()->lifecycle.OnClassUnload(name);
}

void JNICALL OnThreadStart(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread) {
  WaitRecorder& waits = routes.load()->waits;
  routes.load()->lifecycle.OnThread(Kind::kThreadStart, jni, thread);
  if (waits.trace().switches.somewhere == 0) return;
  JvmThread starting(jvmti, jni, waits, thread);
  if (starting.CanBeSwitched()) thread_controller.load()->OnThreadStart(starting);
}

void RouteSingleEvents(jvmtiEventCallbacks& callbacks) {
  callbacks.ThreadStart = OnThreadStart;
  callbacks.ThreadEnd = [](jvmtiEnv*, JNIEnv* jni, jthread thread) {
    routes.load()->lifecycle.OnThread(Kind::kThreadEnd, jni, thread);
  };
  callbacks.ClassLoad = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jclass type) {
    routes.load()->lifecycle.OnClassLoad(jni, thread, type);
  };
  callbacks.CompiledMethodLoad = [](jvmtiEnv*, jmethodID method, jint code_bytes, const void*, jint,
                                    const jvmtiAddrLocationMap*, const void*) {
    routes.load()->lifecycle.OnCompilation(method, code_bytes);
  };
  callbacks.ResourceExhausted = [](jvmtiEnv*, JNIEnv* jni, jint, const void*, const char* what) {
    routes.load()->lifecycle.OnExhaustion(jni, what);
  };
  callbacks.FieldAccess = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jmethodID, jlocation,
                             jclass type, jobject, jfieldID field) {
    routes.load()->watches.OnField(Kind::kFieldRead, jni, thread, type, field);
  };
  callbacks.FieldModification = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jmethodID, jlocation,
                                   jclass type, jobject, jfieldID field, char, jvalue) {
    routes.load()->watches.OnField(Kind::kFieldWrite, jni, thread, type, field);
  };
  callbacks.Breakpoint = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jmethodID, jlocation) {
    routes.load()->watches.OnBreakpoint(jni, thread);
  };
  callbacks.FramePop = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jmethodID method, jboolean) {
    routes.load()->watches.OnFramePop(jni, thread, method);
  };
}

}  // namespace

void RequestEvents(jvmtiEnv* jvmti, const Options& options, jvmtiEventVMInit on_start,
                   jvmtiEventVMDeath on_exit) {
  // None of these slows the JVM by being held.
  jvmtiCapabilities potential{};
  jvmti->GetPotentialCapabilities(&potential);
  auto wanted = std::bit_cast<jvmtiCapabilities>(
      CapabilityWords{SupportsVirtualThreads(potential) ? kVirtualThreadsBit : 0, 0});
  wanted.can_generate_monitor_events = potential.can_generate_monitor_events;
  wanted.can_generate_native_method_bind_events = potential.can_generate_native_method_bind_events;
  // From JDK 24, that makes the JVM refuse the application's AOT cache.
  jint version = 0;
  jvmti->GetVersionNumber(&version);
  if ((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < 24)
    wanted.can_generate_early_vmstart = potential.can_generate_early_vmstart;
  wanted.can_generate_garbage_collection_events = 1;
  wanted.can_get_line_numbers = potential.can_get_line_numbers;
  wanted.can_generate_compiled_method_load_events =
      potential.can_generate_compiled_method_load_events;
  wanted.can_generate_resource_exhaustion_heap_events =
      potential.can_generate_resource_exhaustion_heap_events;
  wanted.can_generate_resource_exhaustion_threads_events =
      potential.can_generate_resource_exhaustion_threads_events;
  // These do, for the rest of its life.
  if (options.watches) {
    wanted.can_generate_field_access_events = potential.can_generate_field_access_events;
    wanted.can_generate_field_modification_events =
        potential.can_generate_field_modification_events;
    wanted.can_generate_breakpoint_events = potential.can_generate_breakpoint_events;
    wanted.can_generate_frame_pop_events = potential.can_generate_frame_pop_events;
  }

  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = on_start;
  callbacks.VMDeath = on_exit;
  callbacks.NativeMethodBind = OnNativeMethodBind;
  callbacks.GarbageCollectionStart = [](jvmtiEnv*) {
    const Probes& probes = *routes.load();
    probes.waits.stacks().OnCollection();
    probes.lifecycle.OnPauseStart();
    probes.gc_log.OnPauseStart();
    probes.gc_snapshots.OnStart(probes.waits.trace().switches.Everywhere(Kind::kGcPause));
  };
  callbacks.GarbageCollectionFinish = [](jvmtiEnv*) {
    routes.load()->gc_log.OnPauseFinish();
    routes.load()->gc_snapshots.OnFinish();
    routes.load()->lifecycle.OnPauseFinish();
  };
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
  RouteSingleEvents(callbacks);

  if (jvmti->AddCapabilities(&wanted) != JVMTI_ERROR_NONE ||
      jvmti->SetEventCallbacks(&callbacks, sizeof(callbacks)) != JVMTI_ERROR_NONE ||
      !Enable(jvmti, JVMTI_EVENT_VM_DEATH) ||
      (on_start != nullptr && !Enable(jvmti, JVMTI_EVENT_VM_INIT))) {
    throw std::runtime_error("the JVM refused its JVMTI events");
  }
  if (on_start != nullptr) Enable(jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND);
}

Unavailable ConnectProbes(jvmtiEnv* jvmti, JNIEnv* jni, const Probes& probes,
                          const Internals& internals, const Options& options, bool is_attach,
                          Mailbox& mailbox) {
  routes = &probes;
  // For WaitRecorder::OwnKinds. Taken at the load, it would make the JVM map its class archive
  // writable.
  jvmtiCapabilities tagging{};
  tagging.can_tag_objects = 1;
  jvmti->AddCapabilities(&tagging);
  // Whatever is on, taking another thread's stack is safe only if pauses are known.
  Enable(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
  Enable(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_START);
  jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, nullptr);
  mailbox.SetShortfall(feature::FEATURE_VIRTUAL_THREAD_PARKS, EnableMountEvents(jvmti, options));

  Unavailable unavailable;
  const auto require = [&](bool has, Kinds kinds, const std::string& why_not) {
    ForEachKind(has ? 0 : kinds, [&](Kind kind) { unavailable[IndexOf(kind)] = why_not; });
  };
  require(ConnectParkHooks(jvmti, jni, internals.native_methods.get(), probes.releases),
          Only(Kind::kLockWait),
          is_attach && internals.native_methods.get() == nullptr
              ? "after an attach, " + internals.native_methods.why_not
              : "Unsafe.park could not be hooked");
  jvmtiCapabilities held{};
  jvmti->GetCapabilities(&held);
  require(held.can_generate_monitor_events != 0, Only(Kind::kMonitorWait),
          "the JVM refused monitor events");
  require(held.can_generate_compiled_method_load_events != 0, Only(Kind::kCompilation),
          "the JVM does not report compilations");
  require(held.can_generate_resource_exhaustion_heap_events != 0, Only(Kind::kResourceExhausted),
          "the JVM does not report exhaustion");
  // JDK 8 passes a thread and a class instead of a name, from within the collector's pause and on
  // behalf of a Java thread, which a concurrent collection does not have.
  const std::optional<ExtensionEvent> unload = FindExtensionEvent(jvmti, kClassUnload);
  require(unload && unload->parameters == 2, Only(Kind::kClassUnload), "it needs JDK 11");
  require(held.can_generate_field_access_events != 0 &&
              held.can_generate_field_modification_events != 0 &&
              held.can_generate_breakpoint_events != 0 && held.can_generate_frame_pop_events != 0,
          kWatchKinds,
          options.watches && !is_attach ? "a debugger or another agent has taken the JVM's watches"
                                        : "start the JVM with the agent's option watches=on");
  return unavailable;
}

void RouteThreadStarts(Controller& controller) { thread_controller = &controller; }

void SwitchClassUnload(jvmtiEnv* jvmti, bool on) {
  const std::optional<ExtensionEvent> event = FindExtensionEvent(jvmti, kClassUnload);
  if (event) SetExtensionEvent(jvmti, *event, on ? OnClassUnload : nullptr);
}

}  // namespace jvmtap::agent
