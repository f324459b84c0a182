#include "agent/hotspot/log_stream.h"

#include <dlfcn.h>

#include <chrono>
#include <utility>

#include "agent/hotspot/import_hooks.h"

namespace jvmtap::agent {
namespace {

constexpr std::array kOpeners = {"fopen", "fopen64"};
constexpr std::chrono::milliseconds kLongestWait(100);

std::atomic<LogStream*> offered{nullptr};
// A preloaded library may have wrapped either.
std::array<std::atomic<void*>, kOpeners.size()> originals;

}  // namespace

template <size_t kOpener>
FILE* LogStream::Open(const char* name, const char* mode) {
  if (name != offered.load()->name_)
    return reinterpret_cast<decltype(&Open<kOpener>)>(originals[kOpener].load())(name, mode);
  const auto write = [](void* self, const char* text, size_t size) {
    static_cast<LogStream*>(self)->Write({text, size});
    return static_cast<ssize_t>(size);
  };
  const auto close = [](void* self) {
    static_cast<LogStream*>(self)->is_open_ = false;
    return 0;
  };
  FILE* file = fopencookie(offered, "w", {nullptr, write, nullptr, close});
  offered.load()->is_open_ = file != nullptr;
  return file;
}

bool LogStream::Offer(const std::function<void()>& work) {
  offered = this;
  std::vector<ImportHook> openers;
  for (size_t i = 0; const auto replacement : {&Open<0>, &Open<1>}) {
    if (void* original = originals[i] = dlsym(RTLD_DEFAULT, kOpeners[i]))
      openers.push_back({kOpeners[i], original, nullptr, reinterpret_cast<void*>(replacement)});
    ++i;
  }
  ImportHooks hooks(std::move(openers), "libjvm.");
  if (hooks.CanInstall()) hooks.Install();
  if (hooks.empty()) return false;
  work();
  return true;
}

void LogStream::Write(std::string_view text) {
  // In a forked child that flushes its streams, the mutex's holder may no longer exist.
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock && !lock.try_lock_until(std::chrono::system_clock::now() + kLongestWait)) {
    gap_ = true;
    return;
  }
  if (text.size() > kCapacity - size_) {
    size_ = 0;
    gap_ = true;
  }
  size_ += text.copy(halves_[written_half_].data() + size_, kCapacity - size_);
}

LogStream::Taken LogStream::Take() {
  const std::lock_guard lock(mutex_);
  const size_t half = std::exchange(written_half_, 1 - written_half_);
  return {{halves_[half].data(), std::exchange(size_, 0)}, gap_.exchange(false)};
}

}  // namespace jvmtap::agent
