#include "agent/probes/release_probe.h"

#include <algorithm>

namespace jvmtap::agent {

ReleaseProbe::Watch* ReleaseProbe::Match(JNIEnv* jni, jthread woken) {
  const std::optional<OpenWait> wait =
      recorder_.trace().waits.WaitOf(recorder_.threads().Id(jni, woken));
  if (!wait || wait->what != Waiting::kLock) return nullptr;
  for (Watch& watch : watches_) {
    State watching = State::kWatching;
    if (watch.lock_hash == wait->event.lock_hash &&
        watch.state.compare_exchange_strong(watching, State::kFilling)) {
      watch.release = {wait->event.lock_class, wait->event.lock_hash, {}};
      return &watch;
    }
  }
  return nullptr;
}

void ReleaseProbe::AfterUnpark(JNIEnv* jni, Watch& watch) {
  jthread thread = nullptr;
  if (jvmti_->GetCurrentThread(&thread) == JVMTI_ERROR_NONE && thread != nullptr) {
    watch.release.releaser = recorder_.Identify(jni, thread);
    watch.release.releaser.stack =
        recorder_.stacks().RecordCurrent(jni, thread, recorder_.threads().IsVirtual(jni, thread));
  }
  watch.state = State::kFilled;
  recorder_.trace().sampler.bell().Ring();
}

bool ReleaseProbe::Await(uint32_t lock_hash, int64_t now_ns) {
  auto* watch = std::ranges::find_if(watches_, [&](const Watch& w) {
    return w.state == State::kWatching && w.lock_hash == lock_hash;
  });
  if (watch == watches_.end()) {
    watch =
        std::ranges::find(watches_, State::kUnused, [](const Watch& w) { return w.state.load(); });
    if (watch == watches_.end()) return false;
    watch->lock_hash = lock_hash;
    watch->state = State::kWatching;
  }
  watch->renewed_ns = now_ns;
  watching_ = true;
  return true;
}

std::vector<Release> ReleaseProbe::TakeReleases(int64_t now_ns) {
  std::vector<Release> releases;
  bool any = false;
  for (Watch& watch : watches_) {
    State watching = State::kWatching;
    if (now_ns - watch.renewed_ns > kSecondNs)
      watch.state.compare_exchange_strong(watching, State::kUnused);
    if (watch.state == State::kFilled) {
      releases.push_back(watch.release);
      watch.state = State::kUnused;
    }
    any = any || watch.state == State::kWatching;
  }
  watching_ = any;
  return releases;
}

}  // namespace jvmtap::agent
