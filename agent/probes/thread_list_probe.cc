#include "agent/probes/thread_list_probe.h"

#include <algorithm>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr int64_t kIntervalNs = 5 * kSecondNs;
// With thousands of threads the list is made less often, to stay under 0.05% of a core.
constexpr int64_t kIntervalPerCpuTime = 2000;

}  // namespace

void ThreadListProbe::Poll(JNIEnv* jni) {
  if (!mailbox_.Wanted(fields::Feature::FEATURE_THREADS)) {
    due_ns_ = 0;
    return;
  }
  std::vector<Command> commands = mailbox_.TakeCommands(fields::Command::COMMAND_DUMP_THREADS);
  const bool with_stacks = !commands.empty();
  std::ranges::copy(mailbox_.TakeCommands(fields::Command::COMMAND_LIST_THREADS),
                    std::back_inserter(commands));
  if (commands.empty() && NowNs() < due_ns_) return;

  CpuMeter cpu;
  cpu.LapNs();
  const LocalFrame references(jni);
  FrameBuilder list;
  FrameBuilder item;
  list.writer().add_fixed64(fields::Threads::monotonic_ns, NowNs());
  for (jthread thread : recorder_.threads().All()) {
    item.Clear();
    Describe(jni, thread, with_stacks, item);
    list.AddMessage(fields::Threads::items, item);
  }
  FrameBuilder frame;
  frame.AddMessage(fields::AgentFrame::threads, list);
  mailbox_.Post(frame.bytes());
  mailbox_.Complete(commands);
  due_ns_ = NowNs() + std::max(kIntervalNs, with_stacks ? 0 : cpu.LapNs() * kIntervalPerCpuTime);
}

void ThreadListProbe::Describe(JNIEnv* jni, jthread thread, bool with_stack,
                               FrameBuilder& message) {
  namespace field = fields::Thread;
  const LocalFrame references(jni);
  Party party = recorder_.Identify(jni, thread);
  if (with_stack) party.stack = recorder_.stacks().RecordOther(jni, thread, [] { return true; });
  const jint state = recorder_.threads().State(jni, thread);
  // It may have been notified in a JVM that is otherwise at rest.
  if ((state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) != 0)
    recorder_.trace().sampler.NoteNotification();
  jlong cpu_ns = 0;
  jvmti_->GetThreadCpuTime(thread, &cpu_ns);
  message.AddParty(field::party, party);
  message.writer().add_uint32(field::state, state);
  message.writer().add_uint64(field::cpu_ns, std::max<jlong>(cpu_ns, 0));
  if ((state & JVMTI_THREAD_STATE_RUNNABLE) != 0) return;
  if (const std::optional<OpenWait> wait = recorder_.trace().waits.WaitOf(party.thread)) {
    message.writer().add_uint32(field::lock_class, wait->event.lock_class);
    message.writer().add_uint32(field::lock_hash, wait->event.lock_hash);
  } else if (jobject blocker = recorder_.threads().Blocker(jni, thread)) {
    message.writer().add_uint32(
        field::lock_class, recorder_.classes().Id(jni, blocker, fields::WaitKind::WAIT_KIND_OTHER));
    message.writer().add_uint32(field::lock_hash, IdentityHash(jvmti_, blocker));
  }
}

}  // namespace jvmtap::agent
