#include "agent/probes/thread_list_probe.h"

#include <algorithm>
#include <set>
#include <utility>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr int64_t kIntervalNs = 5 * kSecondNs;
// With thousands of threads the list is made less often, to stay under 0.05% of a core.
constexpr int64_t kIntervalPerCpuTime = 2000;
// On JDK 8 and 11 each is a safepoint, and those stay under 0.1% of the time.
constexpr int kStacksPerList = 4;
constexpr int64_t kTimePerStackTime = 1000;
// A stack may also have waited for someone else's long pause.
constexpr int64_t kLongestStackGapNs = 300 * kSecondNs;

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
  list.writer().add_fixed64(fields::Threads::monotonic_ns, NowNs());
  std::vector<Listed> threads;
  for (jthread thread : recorder_.threads().All()) {
    Listed& listed = threads.emplace_back(Read(jni, thread));
    if (with_stacks) AddStack(jni, listed);
  }
  if (commands.empty()) AddStacksOfStillThreads(jni, threads);
  FrameBuilder item;
  for (const Listed& listed : threads) {
    namespace field = fields::Thread;
    item.Clear();
    item.AddParty(field::party, listed.party);
    item.writer().add_uint32(field::state, listed.state);
    item.writer().add_uint64(field::cpu_ns, listed.cpu_ns);
    item.writer().add_uint32(field::lock_class, listed.object.lock_class);
    item.writer().add_uint32(field::lock_hash, listed.object.lock_hash);
    list.AddMessage(fields::Threads::items, item);
  }
  FrameBuilder frame;
  frame.AddMessage(fields::AgentFrame::threads, list);
  mailbox_.Post(frame.bytes());
  mailbox_.Complete(commands);
  due_ns_ = NowNs() + std::max(kIntervalNs, with_stacks ? 0 : cpu.LapNs() * kIntervalPerCpuTime);
}

ThreadListProbe::Listed ThreadListProbe::Read(JNIEnv* jni, jthread thread) {
  const LocalFrame references(jni);
  Listed listed{thread,
                recorder_.Identify(jni, thread),
                recorder_.threads().State(jni, thread),
                clocks_ != nullptr ? clocks_->CpuNs(reader_, jni, thread) : 0,
                {},
                false};
  // It may have been notified in a JVM that is otherwise at rest.
  if ((listed.state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) != 0)
    recorder_.trace().sampler.NoteNotification();
  if ((listed.state & JVMTI_THREAD_STATE_RUNNABLE) != 0) return listed;
  if (const std::optional<OpenWait> wait = recorder_.trace().waits.WaitOf(listed.party.thread)) {
    listed.object = {wait->event.lock_class, wait->event.lock_hash};
    listed.rests = wait->what == Waiting::kNotification;
  } else if (jobject blocker = recorder_.threads().Blocker(jni, thread)) {
    listed.object = {recorder_.classes().Id(jni, blocker, fields::WaitKind::WAIT_KIND_OTHER),
                     IdentityHash(jvmti_, blocker)};
    listed.rests = true;
  }
  return listed;
}

void ThreadListProbe::AddStack(JNIEnv* jni, Listed& listed) {
  stalls_.During(jni, [&] {
    listed.party.stack = recorder_.stacks().RecordOther(jni, listed.thread, [] { return true; });
  });
}

// One stack stands for all that wait for the same object, and the daemon keeps it while that thread
// is still.
void ThreadListProbe::AddStacksOfStillThreads(JNIEnv* jni, std::vector<Listed>& threads) {
  std::map<int64_t, Rest> before = std::exchange(resting_, {});
  if (const uint64_t connection = mailbox_.connection();
      std::exchange(connection_, connection) != connection)
    before.clear();
  if (!recorder_.trace().switches.Everywhere(Kind::kOtherWait)) return;
  std::vector<Listed*> still;
  std::set<uint32_t> described;
  for (Listed& listed : threads) {
    if (!listed.rests || listed.cpu_ns == 0) continue;
    const auto earlier = before.find(listed.party.thread);
    const bool is_still = earlier != before.end() && earlier->second.cpu_ns == listed.cpu_ns;
    resting_[listed.party.thread] = is_still ? earlier->second : Rest{listed.cpu_ns, false};
    if (is_still) still.push_back(&listed);
    if (is_still && earlier->second.has_stack) described.insert(listed.object.lock_hash);
  }
  const int64_t start_ns = NowNs();
  if (start_ns < stacks_due_ns_) return;
  for (int taken = 0; Listed * listed : still) {
    if (!described.insert(listed->object.lock_hash).second) continue;
    AddStack(jni, *listed);
    resting_[listed->party.thread].has_stack = listed->party.stack != 0;
    if (++taken == kStacksPerList) break;
  }
  if (stacks_stop_the_world_)
    stacks_due_ns_ =
        start_ns + std::min(kLongestStackGapNs, (NowNs() - start_ns) * kTimePerStackTime);
}

}  // namespace jvmtap::agent
