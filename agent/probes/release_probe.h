// Finds out who releases a lock that records no owner. The sampler names the locks that it wants to
// know about, and the next thread to unpark a waiter of one leaves its stack here. With no lock
// named, an unpark costs one load.
#pragma once

#include <jvmti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

struct Release {
  uint32_t lock_class;
  uint32_t lock_hash;
  Party releaser;
};

class ReleaseProbe {
  enum class State : uint8_t { kUnused, kWatching, kFilling, kFilled };

 public:
  struct Watch {
    std::atomic<State> state{State::kUnused};
    std::atomic<uint32_t> lock_hash{0};
    int64_t renewed_ns = 0;
    Release release{};
  };

  ReleaseProbe(jvmtiEnv* jvmti, WaitRecorder& recorder) : jvmti_(jvmti), recorder_(recorder) {}

  // Around Unsafe.unpark, for any thread. The stack is taken afterwards, so as not to hold up the
  // next owner.
  Watch* BeforeUnpark(JNIEnv* jni, jthread woken) {
    return watching_.load(std::memory_order_relaxed) && woken != nullptr ? Match(jni, woken)
                                                                         : nullptr;
  }
  void AfterUnpark(JNIEnv* jni, Watch& watch);

  // For the sampler.

  // Returns false if too many locks are being watched.
  bool Await(uint32_t lock_hash, int64_t now_ns);
  // Also ends watches that have not been renewed for a while.
  std::vector<Release> TakeReleases(int64_t now_ns);

 private:
  Watch* Match(JNIEnv* jni, jthread woken);

  jvmtiEnv* jvmti_;
  WaitRecorder& recorder_;
  std::atomic<bool> watching_{false};
  std::array<Watch, 32> watches_;
};

}  // namespace jvmtap::agent
