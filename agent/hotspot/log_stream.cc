#include "agent/hotspot/log_stream.h"

#include <cstring>
#include <utility>

#include "agent/hotspot/import_hooks.h"

namespace jvmtap::agent {
namespace {

std::atomic<LogStream*> offered{nullptr};

}  // namespace

FILE* LogStream::Open(const char* name, const char* mode) {
  if (std::strcmp(name, kName) != 0) return std::fopen(name, mode);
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

void LogStream::Offer(const std::function<void()>& work) {
  offered = this;
  void* const original = reinterpret_cast<void*>(&std::fopen);
  void* const replacement = reinterpret_cast<void*>(&Open);
  ImportHooks hooks(
      {{"fopen", original, nullptr, replacement}, {"fopen64", original, nullptr, replacement}},
      "libjvm.");
  if (!hooks.CanInstall()) return;
  hooks.Install();
  work();
}

void LogStream::Write(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (text.size() > kCapacity - size_) {
    size_ = 0;
    gap_ = true;
  }
  size_ += text.copy(halves_[written_half_].data() + size_, kCapacity - size_);
}

LogStream::Taken LogStream::Take() {
  const std::lock_guard lock(mutex_);
  const size_t half = std::exchange(written_half_, 1 - written_half_);
  return {{halves_[half].data(), std::exchange(size_, 0)}, std::exchange(gap_, false)};
}

}  // namespace jvmtap::agent
