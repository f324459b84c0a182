// How a Jvm is saved and restored, apart from its subjects.
#include "daemon/jvm/jvm.h"
#include "daemon/series/stored_forms.h"

namespace jvmtap::daemon {

std::array<Archived*, Jvm::kSubjects> Jvm::subjects() {
  return {&counters, &safepoints, &gc, &waits, &other_waits};
}

store::v1::JvmState Jvm::Save() {
  if (!is_restored()) {
    v1::ListDeadlocksResponse deadlocks;
    for (v1::Deadlock& deadlock : wait_graph.Deadlocks(waits))
      *deadlocks.add_deadlocks() = std::move(deadlock);
    documents.Put(kDeadlocksDocument, deadlocks.SerializeAsString());
  }
  if (std::exchange(saved_threads_ns_, threads.time_ns()) != threads.time_ns()) {
    v1::ListThreadsResponse list;
    for (v1::Thread& thread : threads.Describe(false)) *list.add_threads() = std::move(thread);
    documents.Put(kThreadsDocument, list.SerializeAsString());
  }

  store::v1::JvmState state;
  *state.mutable_identity() = identity_;
  state.set_start_ns(start_ns_);
  state.set_pid_namespace(pid_namespace_);
  state.set_now_ns(now_ns_);
  state.set_wall_offset_ns(wall_offset_ns_);
  state.set_exited(exited_);
  state.set_unwatched(connected() || unwatched_);
  for (const wire::v1::Feature feature : features)
    (*state.mutable_features())[feature] = Unavailable(feature);
  *state.mutable_events() = events;
  state.mutable_statistics()->Assign(statistics.begin(), statistics.end());
  state.set_log_gaps(log_gaps);
  state.set_unknown_log_lines(unknown_log_lines);
  state.set_pauses_since_ns(pauses_since_ns);
  state.set_pauses_until_ns(pauses_until_ns);
  state.set_stalled_since_ns(stalled_since_ns);
  state.set_host_pid(host_pid);
  if (waits_since_ns) state.set_waits_since_ns(*waits_since_ns);
  return state;
}

std::shared_ptr<Jvm> Jvm::Restore(const store::v1::JvmState& state, Clock clock,
                                  int64_t wall_now_ns) {
  constexpr int64_t kLatestNs = INT64_MAX / 2;
  CheckStored(state.start_ns() >= 0 && state.start_ns() <= state.now_ns() &&
              state.now_ns() <= kLatestNs && state.wall_offset_ns() >= -state.now_ns() &&
              state.wall_offset_ns() <= kLatestNs - state.now_ns());
  auto jvm = std::make_shared<Jvm>(state.identity(), state.start_ns(), state.pid_namespace(),
                                   std::move(clock));
  const int64_t wall_ns = state.now_ns() + state.wall_offset_ns();
  jvm->Heard(state.now_ns(), wall_ns);
  jvm->heard_at_ns_ -= std::max<int64_t>(0, wall_now_ns - wall_ns);
  jvm->exited_ = state.exited();
  jvm->unwatched_ = state.unwatched();
  for (const auto& [number, shortfall] : state.features()) {
    if (!wire::v1::Feature_IsValid(number)) continue;
    jvm->features.insert(static_cast<wire::v1::Feature>(number));
    if (!shortfall.empty()) jvm->shortfalls[static_cast<wire::v1::Feature>(number)] = shortfall;
  }
  jvm->events = state.events();
  jvm->statistics.assign(state.statistics().begin(), state.statistics().end());
  jvm->log_gaps = state.log_gaps();
  jvm->unknown_log_lines = state.unknown_log_lines();
  jvm->pauses_since_ns = state.pauses_since_ns();
  jvm->pauses_until_ns = state.pauses_until_ns();
  jvm->stalled_since_ns = state.stalled_since_ns();
  jvm->host_pid = state.host_pid();
  if (state.has_waits_since_ns()) jvm->waits_since_ns = state.waits_since_ns();
  return jvm;
}

}  // namespace jvmtap::daemon
