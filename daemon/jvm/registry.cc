#include "daemon/jvm/registry.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {
namespace {

using Jvms = std::vector<std::shared_ptr<Jvm>>;

template <typename Predicate>
Jvms Where(Jvms jvms, Predicate predicate) {
  std::erase_if(jvms, [&](const std::shared_ptr<Jvm>& jvm) { return !predicate(*jvm); });
  return jvms;
}

bool Connected(const Jvm& jvm) {
  const absl::MutexLock lock(&jvm.mutex);
  return jvm.connected();
}

uint32_t HostPid(const Jvm& jvm) {
  const absl::MutexLock lock(&jvm.mutex);
  return jvm.host_pid;
}

bool StartsBefore(const Jvm& first, const Jvm& second) {
  const google::protobuf::Timestamp& a = first.identity().start_time();
  const google::protobuf::Timestamp& b = second.identity().start_time();
  return std::pair(a.seconds(), a.nanos()) < std::pair(b.seconds(), b.nanos());
}

bool HeardSince(const Jvm& jvm, const google::protobuf::Timestamp& time) {
  const absl::MutexLock lock(&jvm.mutex);
  return jvm.ToWallNs(jvm.now_ns()) >=
         google::protobuf::util::TimeUtil::TimestampToNanoseconds(time);
}

// `with_agent` is to take the place of the same process, which was `found` without one.
std::shared_ptr<Jvm> Succeed(const std::shared_ptr<Jvm>& found, std::shared_ptr<Jvm> with_agent,
                             bool attached, const Clock& clock) {
  using google::protobuf::util::TimeUtil;
  const absl::MutexLock lock(&found->mutex);
  found->Disconnect(false);
  // In a time namespace, the agent's clock is not the daemon's.
  const int64_t skew_ns = found->ToWallNs(with_agent->start_ns()) -
                          TimeUtil::TimestampToNanoseconds(with_agent->identity().start_time());
  if (attached && std::abs(skew_ns) < kSecondNs) {
    with_agent = std::make_shared<Jvm>(with_agent->identity(), found->start_ns(),
                                       found->Describe().pid_namespace(), clock);
    with_agent->counters.Continue(found->counters);
    with_agent->predecessor = found;
  }
  with_agent->host_pid = found->host_pid;
  for (const auto& [name, data] : found->documents.WithPrefix(""))
    with_agent->documents.Put(name, data);
  return with_agent;
}

std::string Names(const Jvms& jvms) {
  constexpr size_t kShown = 5;
  std::string names;
  for (size_t i = 0; i < std::min(jvms.size(), kShown); ++i) {
    const v1::Jvm& jvm = jvms[jvms.size() - 1 - i]->identity();
    absl::StrAppend(&names, i == 0 ? "" : ", ", jvm.name(), " (", jvm.id().substr(0, 8), ")");
  }
  return jvms.size() > kShown ? names + " and more: see jvmtap ps" : names;
}

}  // namespace

std::shared_ptr<Jvm> Registry::Admit(v1::Jvm identity, int64_t start_ns, uint64_t pid_namespace,
                                     bool attached) {
  const absl::MutexLock lock(&mutex_);
  // A bundle's JVM is never saved, so it makes way for the real one.
  std::erase_if(jvms_, [&](const std::shared_ptr<Jvm>& jvm) {
    return jvm->bundle_number != 0 && jvm->identity().id() == identity.id();
  });
  if (std::shared_ptr<Jvm> known = WithId(identity.id())) return known;
  auto added = std::make_shared<Jvm>(std::move(identity), start_ns, pid_namespace, clock_);
  const auto found = std::ranges::find_if(jvms_, [&](const std::shared_ptr<Jvm>& jvm) {
    return !jvm->has_agent() && jvm->HasPidOf(*added) && Connected(*jvm);
  });
  if (found != jvms_.end()) {
    added = Succeed(*found, added, attached, clock_);
    jvms_.erase(found);
  }
  ForgetOldest();
  Insert(added);
  return added;
}

std::shared_ptr<Jvm> Registry::AdmitDiscovered(v1::Jvm identity, int64_t start_ns,
                                               uint64_t pid_namespace, uint32_t host_pid) {
  const absl::MutexLock lock(&mutex_);
  auto found = std::make_shared<Jvm>(std::move(identity), start_ns, pid_namespace, clock_);
  // A pid passes to another process only after the last word from the agent that had it.
  const auto with_agent = std::ranges::find_if(jvms_, [&](const std::shared_ptr<Jvm>& jvm) {
    return jvm->has_agent() && jvm->HasPidOf(*found) &&
           (Connected(*jvm) || HeardSince(*jvm, found->identity().start_time()));
  });
  if (with_agent != jvms_.end()) {
    found = *with_agent;
  } else if (std::shared_ptr<Jvm> restored = WithId(found->identity().id())) {
    found = std::move(restored);
  } else {
    ForgetOldest();
    Insert(found);
  }
  const absl::MutexLock jvm_lock(&found->mutex);
  if (!found->has_agent()) found->Connect([](const wire::v1::DaemonFrame&) {});
  found->host_pid = host_pid;
  return found;
}

bool Registry::AdmitRestored(const std::shared_ptr<Jvm>& jvm) {
  const absl::MutexLock lock(&mutex_);
  if (WithId(jvm->identity().id())) return false;
  Insert(jvm);
  return true;
}

bool Registry::Forget(const Jvm& jvm) {
  const absl::MutexLock lock(&mutex_);
  return std::erase_if(jvms_, [&](const std::shared_ptr<Jvm>& known) {
           return known.get() == &jvm && !Connected(jvm);
         }) != 0;
}

bool Registry::ReleaseMemory() {
  bool released = false;
  for (const std::shared_ptr<Jvm>& jvm : List()) {
    const absl::MutexLock lock(&jvm->mutex);
    for (Archived* subject : jvm->subjects()) {
      subject->DropCaches(true);
      released = subject->Shrink() || released;
    }
  }
  return released;
}

std::shared_ptr<Jvm> Registry::WithId(const std::string& id) const {
  const auto found = std::ranges::find(
      jvms_, id,
      [](const std::shared_ptr<Jvm>& jvm) -> const std::string& { return jvm->identity().id(); });
  return found != jvms_.end() ? *found : nullptr;
}

void Registry::Insert(const std::shared_ptr<Jvm>& added) {
  if (saver_) added->save_now = [this, jvm = added.get()] { return saver_(*jvm); };
  // After a restart of the daemon, JVMs come in any order.
  jvms_.insert(
      std::ranges::find_if(
          jvms_, [&](const std::shared_ptr<Jvm>& jvm) { return StartsBefore(*added, *jvm); }),
      added);
}

void Registry::ForgetOldest() {
  if (jvms_.size() < kMaxEnded) return;
  const Jvms ended = Where(jvms_, [](const Jvm& jvm) {
    const absl::MutexLock lock(&jvm.mutex);
    // One that still ran when the last daemon stopped may be about to connect again.
    const bool may_return = jvm.is_restored() && jvm.AgeNs(jvm.now_ns()) < 600 * kSecondNs;
    return !jvm.connected() && !may_return && jvm.bundle_number == 0 &&
           jvm.documents.WithPrefix(Documents::kKept).empty();
  });
  if (ended.size() < kMaxEnded) return;
  std::map<std::string, int> runs;
  for (const std::shared_ptr<Jvm>& jvm : ended) ++runs[jvm->identity().name()];
  std::erase(jvms_, std::ranges::max(ended, {}, [&](const std::shared_ptr<Jvm>& jvm) {
               const absl::MutexLock lock(&jvm->mutex);
               return std::tuple(!jvm->has_agent(), runs[jvm->identity().name()],
                                 jvm->AgeNs(jvm->now_ns()));
             }));
}

bool Registry::Has(const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  return WithId(id) != nullptr;
}

Jvms Registry::List() const {
  const absl::MutexLock lock(&mutex_);
  return jvms_;
}

absl::StatusOr<std::shared_ptr<Jvm>> Registry::Find(const std::string& selector) const {
  {
    // Diagnoses and scrapes name every JVM this way, many times.
    const absl::MutexLock lock(&mutex_);
    if (std::shared_ptr<Jvm> jvm = WithId(selector)) return jvm;
  }
  const Jvms all = List();
  if (all.empty()) {
    return absl::NotFoundError("no JVM has connected: start one with jvmtap run -- java ...");
  }
  const Jvms named = Where(all, [&](const Jvm& jvm) { return jvm.identity().name() == selector; });
  if (!named.empty()) return named.back();

  Jvms found = Where(all, [&](const Jvm& jvm) {
    return absl::StrCat(jvm.identity().pid()) == selector ||
           (HostPid(jvm) != 0 && absl::StrCat(HostPid(jvm)) == selector);
  });
  if (found.empty()) {
    found = Where(all, [&](const Jvm& jvm) { return jvm.identity().id().starts_with(selector); });
  }
  const std::string quoted = absl::StrCat("'", selector.substr(0, 256), "'");
  if (found.empty()) {
    return absl::NotFoundError(
        absl::StrCat("no JVM has the name, pid or id ", quoted, ": there are ", Names(all)));
  }
  // A JVM that runs is meant rather than its predecessors; and of one name's runs, the newest.
  const Jvms running = Where(found, Connected);
  if (running.size() == 1) return running.front();
  const std::string& newest = found.back()->identity().name();
  if (running.empty() && std::ranges::all_of(found, [&](const std::shared_ptr<Jvm>& jvm) {
        return jvm->identity().name() == newest;
      })) {
    return found.back();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(selector.empty() ? "there are several JVMs" : quoted + " fits several JVMs",
                   ": name one of ", Names(running.empty() ? found : running)));
}

}  // namespace jvmtap::daemon
