// The library's entry point, which wires the agent together. Whatever goes wrong here costs one
// line on standard error and leaves the JVM running without jvmtap.
#include <fcntl.h>
#include <jvmti.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "agent/events/jvm_events.h"
#include "agent/hotspot/internals.h"
#include "agent/jvm/reflection.h"
#include "agent/jvm/worker.h"
#include "agent/link/sender.h"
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
#include "proto/conventions.h"

namespace jvmtap::agent {
namespace {

constexpr int64_t kExitPatienceNs = 150 * kMillisecondNs;

std::string RandomId() {
  std::string id(16, '\0');
  const Descriptor random(open("/dev/urandom", O_RDONLY | O_CLOEXEC));
  if (read(random.get(), id.data(), id.size()) != std::ssize(id)) {
    throw std::runtime_error("cannot read /dev/urandom");
  }
  return id;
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
      : trace_(options.memory_bytes),
        mailbox_(trace_.sender_bell),
        internals_(vm, jni, current, identity.java_major, options.internals),
        stacks_(jvmti, trace_, internals_.frames.get(), options.verify),
        waits_(jvmti, jni, trace_, stacks_, internals_.monitors.get(),
               options.other_waits_ms ? *options.other_waits_ms * kMillisecondNs : INT64_MAX),
        monitors_(waits_, internals_.monitors.get(), identity.java_major),
        parks_(jvmti, waits_),
        releases_(jvmti, waits_),
        perf_data_(jni, mailbox_),
        gc_log_(internals_.management, mailbox_),
        gc_snapshots_(trace_.sender_bell),
        stalls_(mailbox_.poller_bell()),
        pools_(jvmti, internals_.management, identity.java_major, mailbox_),
        memory_(vm, jvmti, trace_, stacks_, internals_, identity.java_major, mailbox_),
        thread_list_(jvmti, waits_, mailbox_),
        owners_(jvmti, waits_, releases_, internals_.monitors.get(), mailbox_, identity.java_major),
        poller_(mailbox_.poller_bell(), trace_.statistics,
                [this](JNIEnv* jni) { return Poll(jni); }),
        sampler_(trace_.sampler.bell(), trace_.statistics,
                 [this](JNIEnv* jni) { return owners_.Poll(jni); }),
        sender_(trace_, mailbox_,
                {&perf_data_, &gc_log_, &gc_snapshots_, &process_, &memory_, &stalls_}, identity,
                options.dir + kAgentSocketName, options.daemon_uid) {}

  void Start(jvmtiEnv* jvmti, JNIEnv* jni, const Options& options, int java_major) {
    namespace feature = fields::Feature;
    const std::string no_owners = options.owners ? "" : "the agent was started with owners=off";
    mailbox_.SetShortfall(feature::FEATURE_STACK_REUSE, internals_.frames.why_not);
    mailbox_.SetShortfall(feature::FEATURE_LOCK_OWNERS, no_owners);
    mailbox_.SetShortfall(feature::FEATURE_MONITOR_OWNERS,
                          options.owners ? internals_.monitors.why_not : no_owners);
    mailbox_.SetShortfall(feature::FEATURE_OTHER_WAITS,
                          options.other_waits_ms ? "" : "the agent was started with waits=off");
    mailbox_.SetShortfall(feature::FEATURE_RUNTIME_REPORTS, internals_.management.why_not);
    memory_.Start(jni);
    poller_.Start(jvmti, jni, "jvmtap poller");
    if (!gc_log_.Start(jni, java_major, options.gc_log)) gc_snapshots_.Start(perf_data_.region());
    if (options.owners) sampler_.Start(jvmti, jni, "jvmtap sampler");
    EnableProbes(jvmti, jni, probes_, options, mailbox_);
    // Last, because a daemon's arrival sets the other threads to work.
    sender_.Start();
  }

  void Stop() {
    poller_.Stop();
    sampler_.Stop();
    memory_.Stop();
    sender_.Finish(NowNs() + kExitPatienceNs);
  }

 private:
  // While there is a daemon, the sender also wakes the poller on each of its ticks.
  int64_t Poll(JNIEnv* jni) {
    stalls_.During(jni, [&] {
      gc_log_.Poll(jni);
      pools_.Poll(jni);
      memory_.Poll(jni);
    });
    thread_list_.Poll(jni);
    return NowNs() + kSecondNs;
  }

  Trace trace_;
  Mailbox mailbox_;
  Internals internals_;
  StackRecorder stacks_;
  WaitRecorder waits_;
  MonitorProbe monitors_;
  ParkProbe parks_;
  ReleaseProbe releases_;
  PerfDataProbe perf_data_;
  GcLogProbe gc_log_;
  GcSnapshotProbe gc_snapshots_;
  ProcessProbe process_;
  StallProbe stalls_;
  PoolsProbe pools_;
  const Probes probes_{monitors_, parks_, releases_, stacks_, gc_snapshots_};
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

template <typename Step>
void Attempt(Step step) {
  try {
    step();
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "jvmtap: %s; the JVM runs without jvmtap\n", error.what());
  }
}

void JNICALL OnStart(jvmtiEnv* jvmti, JNIEnv* jni, jthread current) {
  Attempt([&] {
    const Identity identity = Identify(jvmti, loaded->options, loaded->time_ns);
    agent = new Agent(loaded->vm, jvmti, jni, current, loaded->options, identity);
    agent.load()->Start(jvmti, jni, loaded->options, identity.java_major);
  });
}

void JNICALL OnExit(jvmtiEnv* /*jvmti*/, JNIEnv* /*jni*/) {
  if (Agent* running = agent.load()) running->Stop();
}

void Load(JavaVM* vm, const char* options) {
  const char* disable = std::getenv("JVMTAP_DISABLE");
  if (disable != nullptr && std::string_view(disable) == "1") return;
  if (loaded != nullptr) {
    dprintf(STDERR_FILENO, "jvmtap: the agent is given twice; the first one's options apply\n");
    return;
  }
  loaded = new Loaded{vm, ParseOptions(options != nullptr ? options : ""), NowNs()};
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) {
    throw std::runtime_error("this JVM has no JVMTI");
  }
  RequestEvents(jvmti, OnStart, OnExit);
}

}  // namespace
}  // namespace jvmtap::agent

extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  jvmtap::agent::Attempt([&] { jvmtap::agent::Load(vm, options); });
  return JNI_OK;
}
