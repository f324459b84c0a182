// The library's entry points, which wire the agent together. Whatever goes wrong here costs one
// line on standard error and leaves the JVM running without jvmtap.
#include <fcntl.h>
#include <jvmti.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "agent/events/event_desk.h"
#include "agent/hotspot/internals.h"
#include "agent/jvm/heap.h"
#include "agent/jvm/reflection.h"
#include "agent/jvm/worker.h"
#include "agent/link/sender.h"
#include "agent/link/single_events.h"
#include "agent/memory/memory_probes.h"
#include "agent/options.h"
#include "agent/owners/owner_sampler.h"
#include "agent/probes/gc_log_probe.h"
#include "agent/probes/perf_data_probe.h"
#include "agent/probes/pools_probe.h"
#include "agent/probes/process_probe.h"
#include "agent/probes/stall_probe.h"
#include "agent/probes/thread_list_probe.h"
#include "jvmtap/wire/v1/fields.h"
#include "proto/attach_result.h"
#include "proto/conventions.h"

namespace jvmtap::agent {
namespace {

std::string RandomId() {
  std::string id(16, '\0');
  const Descriptor random(open("/dev/urandom", O_RDONLY | O_CLOEXEC));
  if (read(random.get(), id.data(), id.size()) != std::ssize(id)) {
    throw std::runtime_error("cannot read /dev/urandom");
  }
  return id;
}

// The JVM's counters run from the start of the process, however late the agent comes.
int64_t ProcessStartNs() {
  constexpr int kFieldsFromName = 20;
  constexpr int64_t kTickNs = 10 * kMillisecondNs;
  std::string text(1024, '\0');
  const Descriptor file(open("/proc/self/stat", O_RDONLY | O_CLOEXEC));
  text.resize(std::max<ssize_t>(0, read(file.get(), text.data(), text.size())));
  size_t at = text.rfind(')');
  for (int i = 0; i < kFieldsFromName && at != std::string::npos; ++i) at = text.find(' ', at + 1);
  if (at == std::string::npos) throw std::runtime_error("cannot read /proc/self/stat");
  int64_t ticks = 0;
  std::from_chars(&text[at + 1], text.data() + text.size(), ticks);
  const int64_t now_ns = NowNs();
  return std::clamp<int64_t>(now_ns - ClockNs(CLOCK_BOOTTIME) + (ticks + 1) * kTickNs, 1, now_ns);
}

Identity Identify(jvmtiEnv* jvmti, const Options& options, int64_t start_ns) {
  Identity identity{RandomId(), options.name, options.labels, {}, {}, 0, start_ns, PidNamespace()};
  // The arguments that follow may hold secrets.
  const std::string command = SystemProperty(jvmti, "sun.java.command");
  identity.main =
      command.substr(0, std::min<size_t>(command.find(' '), fields::Limit::LIMIT_TEXT_BYTES));
  identity.vm_version = SystemProperty(jvmti, "java.vm.version");
  const std::string release = SystemProperty(jvmti, "java.vm.specification.version");
  std::from_chars(release.data() + (release.starts_with("1.") ? 2 : 0),
                  release.data() + release.size(), identity.java_major);
  return identity;
}

// Never destroyed, since application threads may be in a callback when the process exits.
class Agent {
 public:
  Agent(JavaVM* vm, jvmtiEnv* jvmti, JNIEnv* jni, jthread current, const Options& options,
        const Identity& identity)
      : jvmti_(jvmti),
        trace_(options.memory_bytes),
        mailbox_(trace_.sender_bell),
        internals_(vm, jni, current, identity.java_major, options.internals),
        stacks_(jvmti, trace_, internals_.frames.get(), options.verify),
        waits_(jvmti, jni, trace_, stacks_, internals_.monitors.get()),
        monitors_(waits_, internals_.monitors.get(), identity.java_major),
        parks_(jvmti, waits_),
        releases_(jvmti, waits_),
        stragglers_(waits_, internals_.monitors.get()),
        events_(jvmti, waits_),
        lifecycle_(vm, jvmti, events_),
        watches_(jvmti, waits_, events_),
        perf_data_(jni, mailbox_),
        gc_log_(internals_, trace_.switches, mailbox_),
        gc_snapshots_(trace_.sender_bell),
        stalls_(mailbox_.poller_bell(), perf_data_.region()),
        pools_(jvmti, internals_.management, identity.java_major, mailbox_),
        memory_(vm, jvmti, trace_, stacks_, internals_, identity.java_major, mailbox_),
        thread_list_(jvmti, waits_, internals_.thread_clocks.get(), stalls_, mailbox_,
                     identity.java_major),
        owners_(jvmti, waits_, releases_, stragglers_, internals_, mailbox_, identity.java_major),
        poller_(mailbox_.poller_bell(), trace_, [this](JNIEnv* jni) { return Poll(jni); }),
        sampler_(trace_.sampler.bell(), trace_, [this](JNIEnv* jni) { return owners_.Poll(jni); }),
        sender_(trace_, mailbox_,
                {&perf_data_, &gc_log_, &gc_snapshots_, &process_, &memory_, &stalls_, &singles_},
                identity, options.dir + kAgentSocketName, options.daemon_uid) {}

  void Start(JNIEnv* jni, const Options& options, int java_major, bool is_attach) {
    namespace feature = fields::Feature;
    mailbox_.SetShortfall(feature::FEATURE_STACK_REUSE, internals_.frames.why_not);
    mailbox_.SetShortfall(feature::FEATURE_MONITOR_OWNERS, internals_.monitors.why_not);
    mailbox_.SetShortfall(feature::FEATURE_RUNTIME_REPORTS, internals_.management.why_not);
    memory_.Start(jni, /*at_jvm_start=*/!is_attach);
    poller_.Start(jvmti_, jni, "jvmtap poller");
    if (!gc_log_.Start(jni, java_major, options.gc_log, perf_data_.region()))
      gc_snapshots_.Start(perf_data_.region());
    auto* desk = new EventDesk(jvmti_, jni, probes_, internals_, options, is_attach, mailbox_);
    try {
      StartSampler(jni);
      // Last, because a daemon's arrival sets the other threads to work.
      sender_.Start();
    } catch (const std::exception&) {
      // The poller then turns everything off again.
      desk->Stop();
      desk_ = desk;
      throw;
    }
    desk_ = desk;
    mailbox_.poller_bell().Ring();
  }

  void Stop() {
    if (EventDesk* desk = desk_) desk->Stop();
    poller_.Stop();
    sampler_.Stop();
    memory_.Stop();
    sender_.Finish();
  }

 private:
  // The sender also wakes the poller for a command, and when a safepoint has begun.
  int64_t Poll(JNIEnv* jni) {
    EventDesk* desk = desk_;
    if (desk == nullptr) return NowNs() + 100 * kMillisecondNs;
    // Apart from the rest, because switching can take long without the JVM being stopped.
    stalls_.During(jni, [] {});
    const int64_t due_ns = desk->Poll(jni, [&] { gc_log_.Poll(jni); });
    stalls_.During(jni, [&] {
      pools_.Poll(jni);
      memory_.Poll(jni);
    });
    thread_list_.Poll(jni);
    StartSampler(jni);
    return std::min(due_ns, pools_.due_ns() != 0 ? pools_.due_ns() : NowNs() + kSecondNs);
  }

  // The thread is made when it is first needed.
  void StartSampler(JNIEnv* jni) {
    if (has_sampler_ || !trace_.switches.Everywhere(Kind::kLockOwner)) return;
    if (desk_ != nullptr && !HeapHasRoom(jni)) return;
    sampler_.Start(jvmti_, jni, "jvmtap sampler");
    has_sampler_ = true;
  }

  jvmtiEnv* jvmti_;
  Trace trace_;
  Mailbox mailbox_;
  Internals internals_;
  StackRecorder stacks_;
  WaitRecorder waits_;
  MonitorProbe monitors_;
  ParkProbe parks_;
  ReleaseProbe releases_;
  Stragglers stragglers_;
  EventRecorder events_;
  LifecycleProbe lifecycle_;
  WatchProbe watches_;
  SingleEvents singles_{trace_.singles};
  PerfDataProbe perf_data_;
  GcLogProbe gc_log_;
  GcSnapshotProbe gc_snapshots_;
  ProcessProbe process_;
  StallProbe stalls_;
  PoolsProbe pools_;
  const Probes probes_{waits_,  monitors_,     parks_,     releases_, stragglers_,
                       gc_log_, gc_snapshots_, lifecycle_, watches_};
  // Null until the agent has started.
  std::atomic<EventDesk*> desk_{nullptr};
  bool has_sampler_ = false;
  MemoryProbes memory_;
  ThreadListProbe thread_list_;
  OwnerSampler owners_;
  Worker poller_;
  Worker sampler_;
  Sender sender_;
};

// What the load leaves for the JVM's start.
struct Loaded {
  JavaVM* vm;
  Options options;
  int64_t time_ns;
};

const Loaded* loaded = nullptr;
std::atomic<Agent*> agent{nullptr};
std::atomic<bool> started{false};

template <typename Step>
AttachResult Attempt(Step step) {
  try {
    return step();
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "jvmtap: %s; the JVM runs without jvmtap\n", error.what());
    return loaded == nullptr ? AttachResult::kBadOption : AttachResult::kFailed;
  }
}

AttachResult StartAgent(jvmtiEnv* jvmti, JNIEnv* jni, jthread current, bool is_attach) {
  Identity identity =
      Identify(jvmti, loaded->options, is_attach ? ProcessStartNs() : loaded->time_ns);
  identity.attached = is_attach;
  agent = new Agent(loaded->vm, jvmti, jni, current, loaded->options, identity);
  agent.load()->Start(jni, loaded->options, identity.java_major, is_attach);
  started = true;
  return AttachResult::kRunning;
}

void JNICALL OnStart(jvmtiEnv* jvmti, JNIEnv* jni, jthread current) {
  Attempt([&] { return StartAgent(jvmti, jni, current, false); });
}

void JNICALL OnExit(jvmtiEnv* /*jvmti*/, JNIEnv* /*jni*/) {
  if (Agent* running = agent.load()) running->Stop();
}

// The JVM carries out one load or attach at a time.
AttachResult Load(JavaVM* vm, const char* options, bool is_attach) {
  const char* disable = std::getenv("JVMTAP_DISABLE");
  if (disable != nullptr && std::string_view(disable) == "1") return AttachResult::kDisabled;
  if (loaded != nullptr) {
    if (!is_attach)
      dprintf(STDERR_FILENO, "jvmtap: the agent is given twice; the first one's options apply\n");
    return started ? AttachResult::kRunning : AttachResult::kFailed;
  }
  Options parsed = ParseOptions(options != nullptr ? options : "");
  JNIEnv* jni = nullptr;
  if (is_attach) {
    vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8);
    // Before anything is kept, so that a later attach can succeed.
    if (!HeapHasRoom(jni)) return AttachResult::kHeapFull;
  }
  loaded = new Loaded{vm, std::move(parsed), NowNs()};
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) {
    throw std::runtime_error("this JVM has no JVMTI");
  }
  RequestEvents(jvmti, loaded->options, is_attach ? nullptr : OnStart, OnExit);
  if (!is_attach) return AttachResult::kRunning;
  const LocalFrame references(jni);
  jthread current = nullptr;
  if (jvmti->GetCurrentThread(&current) != JVMTI_ERROR_NONE)
    throw std::runtime_error("the JVM is starting or exiting");
  return StartAgent(jvmti, jni, current, true);
}

}  // namespace
}  // namespace jvmtap::agent

extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  jvmtap::agent::Attempt([&] { return jvmtap::agent::Load(vm, options, false); });
  return JNI_OK;
}

extern "C" JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* /*reserved*/) {
  return static_cast<jint>(
      jvmtap::agent::Attempt([&] { return jvmtap::agent::Load(vm, options, true); }));
}
