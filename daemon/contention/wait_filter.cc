#include "daemon/contention/wait_filter.h"

#include <fnmatch.h>

#include <algorithm>

#include "daemon/contention/stack_meaning.h"

namespace jvmtap::daemon {
namespace {

bool Matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// For a field that is lost at the level `lost_at`.
Verdict Judge(bool passes, Detail detail, Detail lost_at) {
  if (detail >= lost_at) return Verdict::kUndecided;
  return passes ? Verdict::kIn : Verdict::kOut;
}

}  // namespace

template <typename T, typename Test>
bool WaitFilter::Remembered(const void* question, const Interned<T>& subject, Test test) {
  if (!subject) return false;
  const std::pair<const void*, const void*> asked(question, subject.get());
  if (const auto known = answers_.find(asked); known != answers_.end()) return known->second;
  const bool answer = test(*subject);
  answers_.emplace(asked, answer);
  judged_.emplace_back(subject);
  return answer;
}

Verdict WaitFilter::OfParty(const Party& party, Detail detail, const std::string& thread,
                            const std::string& frame) {
  Verdict verdict = Verdict::kIn;
  if (!thread.empty()) {
    const bool passes = Remembered(
        &thread, party.name, [&](const ThreadName& name) { return Matches(thread, name.text); });
    // A pattern that fits a pool's name fits its threads.
    verdict = Judge(passes, detail, passes ? Detail::kNoStacks : Detail::kNoThreads);
  }
  if (!frame.empty()) {
    const bool passes = Remembered(&frame, party.stack, [&](const Stack& stack) {
      return std::ranges::any_of(stack.frames, [&](const Interned<Frame>& at) {
        return Remembered(&frame, at->method, [&](const Method& method) {
          return Matches(frame, *method.class_name + "." + *method.name);
        });
      });
    });
    verdict = std::max(verdict, Judge(passes, detail, Detail::kNoStacks));
  }
  return verdict;
}

Verdict WaitFilter::OfWait(const WaitKey& key) {
  Verdict verdict =
      OfParty(key.waiter, key.detail, filter_.waiter_thread(), filter_.waiter_frame());
  const auto also = [&](bool passes, Detail lost_at) {
    verdict = std::max(verdict, Judge(passes, key.detail, lost_at));
  };
  if (!filter_.lock_class().empty()) {
    also(
        Remembered(&filter_, key.lock_class,
                   [&](const LockClass& lock) { return Matches(filter_.lock_class(), lock.name); }),
        Detail::kNothing);
  }
  if (!filter_.lock_ids().empty())
    also(std::ranges::count(filter_.lock_ids(), key.lock_hash) != 0, Detail::kNoLockIds);
  if (std::ranges::count(filter_.except_lock_ids(), key.lock_hash) != 0) return Verdict::kOut;
  if (filter_.pinned())
    also(key.waiter.name && key.waiter.name->kind == ThreadKind::kPinned, Detail::kNoStacks);
  if (scope_ == v1::WAIT_SCOPE_OTHER || scope_ == v1::WAIT_SCOPE_IDLE) {
    if (key.detail >= Detail::kNoStacks) return std::max(verdict, Verdict::kUndecided);
    if (Remembered(&scope_, key.waiter.stack, IsIdleWorker) != (scope_ == v1::WAIT_SCOPE_IDLE))
      return std::max(verdict, Verdict::kSetAside);
  }
  return verdict;
}

Verdict WaitFilter::OfOwner(const WaitKey& key) {
  return OfParty(key.owner, key.detail, filter_.owner_thread(), filter_.owner_frame());
}

}  // namespace jvmtap::daemon
