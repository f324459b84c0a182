#include "daemon/contention/grouping.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "daemon/contention/api_forms.h"
#include "daemon/contention/stack_meaning.h"

namespace jvmtap::daemon {
namespace {

// Past every level that a key can have.
constexpr auto kNever = static_cast<Detail>(static_cast<uint8_t>(Detail::kNothing) + 1);

}  // namespace

absl::StatusOr<Grouping> Grouping::Of(const v1::QueryLocksRequest& request) {
  Grouping by;
  const std::map<int, bool*> switches = {{v1::LOCK_KEY_LOCK_CLASS, &by.lock_class_},
                                         {v1::LOCK_KEY_LOCK, &by.lock_},
                                         {v1::LOCK_KEY_WAITER_THREAD, &by.waiter_.thread},
                                         {v1::LOCK_KEY_WAITER_POOL, &by.waiter_.pool},
                                         {v1::LOCK_KEY_WAITER_STACK, &by.waiter_.stack},
                                         {v1::LOCK_KEY_WAITER_FRAME, &by.waiter_.frame},
                                         {v1::LOCK_KEY_OWNER_THREAD, &by.owner_.thread},
                                         {v1::LOCK_KEY_OWNER_POOL, &by.owner_.pool},
                                         {v1::LOCK_KEY_OWNER_STACK, &by.owner_.stack},
                                         {v1::LOCK_KEY_OWNER_FRAME, &by.owner_.frame}};
  for (const int key : request.group_by()) {
    if (!switches.contains(key))
      return absl::InvalidArgumentError(absl::StrCat("this daemon cannot group by key ", key));
    *switches.at(key) = true;
  }
  by.lock_class_ = by.lock_class_ || by.lock_;
  by.packages_.assign(request.application_packages().begin(), request.application_packages().end());
  return by;
}

Detail Grouping::PartyKeys::lost_at() const {
  if (thread) return Detail::kNoThreads;
  return pool || stack || frame ? Detail::kNoStacks : kNever;
}

Party Grouping::Reduce(const Party& party, PartyKeys keys) {
  Party reduced;
  if (keys.thread) reduced.thread = party.thread;
  if (keys.thread || keys.pool) reduced.name = keys.thread ? party.name : PoolOf(party.name);
  if (keys.stack) {
    reduced.stack = party.stack;
  } else if (keys.frame && party.stack) {
    const auto [known, is_new] = application_frames_.try_emplace(party.stack);
    if (const Interned<Frame> frame =
            is_new ? ApplicationFrame(*party.stack, packages_) : Interned<Frame>()) {
      known->second = Interned(Stack{{frame}});
    }
    reduced.stack = known->second;
  }
  return reduced;
}

WaitKey Grouping::Stratum(const WaitKey& key) {
  WaitKey stratum;
  stratum.lock_class = key.lock_class;
  if (lock_) stratum.lock_hash = key.lock_hash;
  stratum.waiter = Reduce(key.waiter, waiter_);
  const Detail lock_lost_at = lock_ ? Detail::kNoLockIds : lock_class_ ? Detail::kNothing : kNever;
  if (key.detail >= std::min(lock_lost_at, waiter_.lost_at())) stratum.detail = Detail::kNothing;
  return stratum;
}

WaitKey Grouping::Row(WaitKey stratum, const WaitKey& key) {
  if (!lock_class_) stratum.lock_class = {};
  if (!by_owner()) return stratum;
  stratum.holding = key.holding;
  stratum.owner = Reduce(key.owner, owner_);
  const bool has_owner = key.holding == Holding::kOwned || key.holding == Holding::kReleased;
  if (has_owner && key.detail >= owner_.lost_at()) stratum.detail = Detail::kNothing;
  return stratum;
}

v1::Party Grouping::Describe(const Party& party, PartyKeys keys, bool frames) const {
  v1::Party out = frames && keys.stack ? ToApi(party) : ToApiWithoutFrames(party);
  if (!keys.thread || party.thread == 0) out.clear_thread_name();
  if (!keys.stack) out.clear_stack();
  if (keys.frame && party.stack) {
    if (const Interned<Frame> frame = ApplicationFrame(*party.stack, packages_))
      *out.mutable_frame() = ToApi(*frame);
  }
  return out;
}

void Grouping::Describe(const WaitKey& row, bool frames, v1::LockRow& out) const {
  if (row.lock_class) *out.mutable_lock() = ToApi(row.lock_class, row.lock_hash);
  if (row.waiter != Party()) *out.mutable_waiter() = Describe(row.waiter, waiter_, frames);
  if (row.owner != Party()) *out.mutable_owner() = Describe(row.owner, owner_, frames);
  out.set_holding(ToApi(row.holding));
  out.set_folded(row.detail != Detail::kFull);
}

}  // namespace jvmtap::daemon
