#include "daemon/ingest/contention_fields.h"

#include <algorithm>

namespace jvmtap::daemon {
namespace {

constexpr int kMaxOpenWaits = 16384;
constexpr uint64_t kMaxWeightNs = 3600 * kSecondNs;

bool InLife(uint64_t time_ns, const Jvm& jvm) {
  return time_ns >= static_cast<uint64_t>(jvm.start_ns()) &&
         time_ns <= static_cast<uint64_t>(jvm.now_ns());
}

absl::Status Check(const wire::v1::Waits& waits, const Jvm& jvm) {
  const int count = waits.start_ns_size();
  for (const int size : {waits.duration_ns_size(), waits.thread_size(), waits.thread_name_size(),
                         waits.stack_size(), waits.lock_class_size(), waits.lock_hash_size()}) {
    if (size != count)
      return absl::InvalidArgumentError("the columns of some waits differ in length");
  }
  for (int i = 0; i < count; ++i) {
    if (!InLife(waits.start_ns(i), jvm) ||
        waits.duration_ns(i) > jvm.now_ns() - waits.start_ns(i)) {
      return absl::InvalidArgumentError("a wait lies outside the JVM's life");
    }
  }
  return absl::OkStatus();
}

absl::Status Check(const wire::v1::AgentFrame& frame, const Jvm& jvm) {
  absl::Status status = Check(frame.waits(), jvm);
  status.Update(Check(frame.open_waits(), jvm));
  if (frame.open_waits().start_ns_size() > kMaxOpenWaits)
    status.Update(absl::InvalidArgumentError("too many waits are in progress"));
  for (const wire::v1::OwnerSample& sample : frame.owner_samples()) {
    status.Update(Check(sample.waits(), jvm));
    if (!InLife(sample.monotonic_ns(), jvm))
      status.Update(absl::InvalidArgumentError("a sample lies outside the JVM's life"));
  }
  for (const wire::v1::Threads& threads : frame.threads()) {
    if (!InLife(threads.monotonic_ns(), jvm))
      status.Update(absl::InvalidArgumentError("a thread list lies outside the JVM's life"));
  }
  return status;
}

template <typename Visit>
void ForEach(const wire::v1::Waits& waits, const SymbolTable& symbols, Visit visit) {
  Wait wait;
  for (int i = 0; i < waits.start_ns_size(); ++i) {
    wait.start_ns = static_cast<int64_t>(waits.start_ns(i));
    wait.end_ns = wait.start_ns + static_cast<int64_t>(waits.duration_ns(i));
    // A thread's waits come in runs.
    if (i == 0 || waits.lock_class(i) != waits.lock_class(i - 1))
      wait.key.lock_class = symbols.Find<LockClass>(waits.lock_class(i));
    wait.key.lock_hash = waits.lock_hash(i);
    wait.key.waiter.thread = static_cast<int64_t>(waits.thread(i));
    if (i == 0 || waits.thread_name(i) != waits.thread_name(i - 1))
      wait.key.waiter.name = symbols.Find<ThreadName>(waits.thread_name(i));
    wait.key.waiter.stack = symbols.Find<Stack>(waits.stack(i));
    visit(wait, symbols.IsIdleStack(waits.stack(i)));
  }
}

// Without those of idle workers, which like other waits count only once they have ended.
std::vector<Wait> Decode(const wire::v1::Waits& waits, const SymbolTable& symbols) {
  std::vector<Wait> decoded;
  ForEach(waits, symbols, [&](const Wait& wait, bool is_idle) {
    if (!is_idle) decoded.push_back(wait);
  });
  return decoded;
}

Party Decode(const wire::v1::Party& party, const SymbolTable& symbols) {
  return {static_cast<int64_t>(party.thread()), symbols.Find<ThreadName>(party.name()),
          symbols.Find<Stack>(party.stack())};
}

Holding Decode(wire::v1::Holding holding) {
  switch (holding) {
    case wire::v1::HOLDING_OWNED:
      return Holding::kOwned;
    case wire::v1::HOLDING_HAND_OVER:
      return Holding::kHandOver;
    case wire::v1::HOLDING_SHARED:
      return Holding::kShared;
    case wire::v1::HOLDING_RELEASED:
      return Holding::kReleased;
    default:
      return Holding::kUnattributed;
  }
}

OwnerSample Decode(const wire::v1::OwnerSample& sample, const SymbolTable& symbols) {
  OwnerSample decoded;
  decoded.time_ns = static_cast<int64_t>(sample.monotonic_ns());
  decoded.key.lock_class = symbols.Find<LockClass>(sample.lock_class());
  decoded.key.lock_hash = sample.lock_hash();
  decoded.key.holding = Decode(sample.holding());
  decoded.key.owner = Decode(sample.owner(), symbols);
  decoded.waits = Decode(sample.waits(), symbols);
  decoded.weight_ns = static_cast<int64_t>(std::min(sample.weight_ns(), kMaxWeightNs));
  for (const wire::v1::Party& party : sample.reentries())
    decoded.reentries.push_back(Decode(party, symbols));
  decoded.reentry_weight_ns =
      static_cast<int64_t>(std::min(sample.reentry_weight_ns(), kMaxWeightNs));
  return decoded;
}

std::vector<ThreadReading> Decode(const wire::v1::Threads& threads, const SymbolTable& symbols) {
  std::vector<ThreadReading> decoded;
  for (const wire::v1::Thread& thread : threads.items()) {
    decoded.push_back({Decode(thread.party(), symbols), thread.state(),
                       static_cast<int64_t>(thread.cpu_ns() % INT64_MAX),
                       symbols.Find<LockClass>(thread.lock_class()), thread.lock_hash()});
  }
  return decoded;
}

}  // namespace

absl::Status ApplyContention(const wire::v1::AgentFrame& frame, const SymbolTable& symbols,
                             Jvm& jvm) {
  if (absl::Status status = Check(frame, jvm); !status.ok()) return status;
  for (const wire::v1::OwnerSample& encoded : frame.owner_samples()) {
    const OwnerSample sample = Decode(encoded, symbols);
    jvm.waits.Add(sample);
    jvm.wait_graph.Add(sample);
  }
  ForEach(frame.waits(), symbols, [&](const Wait& wait, bool is_idle) {
    const bool is_other =
        is_idle || (wait.key.lock_class && wait.key.lock_class->kind == WaitKind::kOther);
    (is_other ? jvm.other_waits : jvm.waits).Add(wait);
  });
  if (frame.has_open_waits()) jvm.waits.SetOpen(Decode(frame.open_waits(), symbols));
  for (const wire::v1::Threads& threads : frame.threads()) {
    jvm.threads.Replace(static_cast<int64_t>(threads.monotonic_ns()), Decode(threads, symbols),
                        jvm.wait_graph);
  }
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon
