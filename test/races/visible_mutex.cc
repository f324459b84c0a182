// ThreadSanitizer cannot see into the prebuilt absl::Mutex, and would take all that one guards for
// a race. These take the place of the library's functions.
#include <sanitizer/tsan_interface.h>
#include <unistd.h>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"

absl::Mutex::~Mutex() { __tsan_mutex_destroy(this, 0); }

void absl::Mutex::Lock() {
  __tsan_mutex_pre_lock(this, 0);
  while (mu_.exchange(1, std::memory_order_acquire) != 0) usleep(50);
  __tsan_mutex_post_lock(this, 0, 0);
}

void absl::Mutex::Unlock() {
  __tsan_mutex_pre_unlock(this, 0);
  mu_.store(0, std::memory_order_release);
  __tsan_mutex_post_unlock(this, 0);
}

bool absl::Mutex::AwaitWithTimeout(const Condition& cond, Duration timeout) {
  for (const Time deadline = Now() + timeout; !cond.Eval() && Now() < deadline; Lock()) {
    Unlock();
    usleep(1000);
  }
  return cond.Eval();
}

bool absl::Mutex::LockWhenWithTimeout(const Condition& cond, Duration timeout) {
  Lock();
  return AwaitWithTimeout(cond, timeout);
}
