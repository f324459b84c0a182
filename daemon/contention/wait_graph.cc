#include "daemon/contention/wait_graph.h"

#include <algorithm>
#include <set>

#include "daemon/contention/api_forms.h"
#include "daemon/contention/stack_meaning.h"

namespace jvmtap::daemon {
namespace {

// Several of the agent's rounds.
constexpr int64_t kForgetAfterNs = 3 * kSecondNs;
// Far longer than the time between reading an owner and stamping the sample.
constexpr int64_t kOverlapNs = kSecondNs / 5;
constexpr size_t kMaxEdges = 32768;

}  // namespace

void WaitGraph::Add(const OwnerSample& sample) {
  if (sample.time_ns - swept_ns_ > kSecondNs) {
    swept_ns_ = sample.time_ns;
    std::erase_if(edges_, [&](const auto& edge) {
      return newest_ns_ - edge.second.last_seen_ns > kForgetAfterNs;
    });
  }
  newest_ns_ = sample.time_ns;
  for (const Wait& wait : sample.waits) AddEdge(sample, wait.key.waiter, wait.start_ns);
  for (const Party& waiter : sample.reentries) AddEdge(sample, waiter, 0);
}

void WaitGraph::AddEdge(const OwnerSample& sample, const Party& waiter, int64_t start_ns) {
  if (sample.key.holding != Holding::kOwned || sample.key.owner.thread == waiter.thread) {
    edges_.erase(waiter.thread);
    return;
  }
  if (edges_.size() >= kMaxEdges && !edges_.contains(waiter.thread)) return;
  const auto [at, is_new] = edges_.try_emplace(waiter.thread);
  Edge& edge = at->second;
  const WaitKey& known = edge.wait.key;
  if (is_new || edge.wait.start_ns != start_ns || known.lock_hash != sample.key.lock_hash ||
      known.owner.thread != sample.key.owner.thread) {
    edge.first_seen_ns = sample.time_ns;
  }
  edge.wait = {sample.key, start_ns, sample.time_ns};
  edge.wait.key.waiter = waiter;
  edge.last_seen_ns = sample.time_ns;
}

const WaitGraph::Edge* WaitGraph::Stuck(int64_t thread, const WaitLog& log) const {
  const auto found = edges_.find(thread);
  if (found == edges_.end() || newest_ns_ - found->second.last_seen_ns > kForgetAfterNs)
    return nullptr;
  const Edge& edge = found->second;
  if (edge.wait.start_ns == 0) return &edge;
  const Wait* open = log.OpenWaitOf(thread);
  if (open == nullptr || open->start_ns != edge.wait.start_ns || !open->key.lock_class)
    return nullptr;
  if (open->key.lock_class->kind == WaitKind::kMonitor) return &edge;
  return open->key.waiter.stack && !IsTimedPark(*open->key.waiter.stack) ? &edge : nullptr;
}

std::vector<v1::Deadlock> WaitGraph::Deadlocks(const WaitLog& log) const {
  std::vector<v1::Deadlock> deadlocks;
  std::set<int64_t> visited;
  for (const auto& [start, unused] : edges_) {
    // A thread waits for one other, so following the edges ends or runs into a cycle.
    std::vector<const Edge*> path;
    int64_t thread = start;
    for (const Edge* edge = nullptr;
         visited.insert(thread).second && (edge = Stuck(thread, log)) != nullptr;) {
      path.push_back(edge);
      thread = edge->wait.key.owner.thread;
    }
    const auto waiter_of = [](const Edge* edge) { return edge->wait.key.waiter.thread; };
    std::vector<const Edge*> cycle(std::ranges::find(path, thread, waiter_of), path.end());
    // Re-entries have no identity, so it takes a wait with one to hold a cycle together.
    if (std::ranges::all_of(cycle, [](const Edge* edge) { return edge->wait.start_ns == 0; }) ||
        std::ranges::max(cycle, {}, &Edge::first_seen_ns)->first_seen_ns + kOverlapNs >
            std::ranges::min(cycle, {}, &Edge::last_seen_ns)->last_seen_ns) {
      continue;
    }
    std::ranges::rotate(cycle, std::ranges::min_element(cycle, {}, waiter_of));
    v1::Deadlock& deadlock = deadlocks.emplace_back();
    for (const Edge* edge : cycle) {
      const bool is_reentry = edge->wait.start_ns == 0;
      const WaitKey& key = is_reentry ? edge->wait.key : log.OpenWaitOf(waiter_of(edge))->key;
      v1::DeadlockLink& link = *deadlock.add_links();
      *link.mutable_waiter() = ToApi(key.waiter);
      *link.mutable_lock() = ToApi(key.lock_class, key.lock_hash);
      link.set_wait_ns(log.now_ns() - (is_reentry ? edge->first_seen_ns : edge->wait.start_ns));
    }
  }
  return deadlocks;
}

absl::flat_hash_map<uint32_t, Party> WaitGraph::OwnersSince(int64_t since_ns) const {
  absl::flat_hash_map<uint32_t, int64_t> seen_ns;
  absl::flat_hash_map<uint32_t, Party> owners;
  for (const auto& [thread, edge] : edges_) {
    int64_t& newest_ns = seen_ns.try_emplace(edge.wait.key.lock_hash, since_ns).first->second;
    if (edge.last_seen_ns < newest_ns) continue;
    newest_ns = edge.last_seen_ns;
    owners[edge.wait.key.lock_hash] = edge.wait.key.owner;
  }
  return owners;
}

}  // namespace jvmtap::daemon
