// A small value that one thread writes and others read, with neither ever waiting.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace jvmtap::agent {

// Zero bytes are a valid, unpublished state.
template <typename T>
class Seqlock {
 public:
  // The value must not be published now.
  void Publish(const T& value) {
    Copy(value, value_);
    Advance();
  }

  // The value must be published now. It stays readable through Last().
  void Withdraw() { Advance(); }

  // For the writer: what it published last.
  const T& Last() const { return value_; }

  // Differs for each publication, and is odd while there is one.
  uint32_t version() const { return version_.load(std::memory_order_acquire); }

  // The value that was published as `expected_version`, if it still is.
  std::optional<T> Read(uint32_t expected_version) const {
    if (expected_version % 2 == 0) return std::nullopt;
    T value;
    Copy(value_, value);
    if (version() != expected_version) return std::nullopt;
    return value;
  }

 private:
  using Word [[gnu::may_alias]] = uint64_t;
  static_assert(std::has_unique_object_representations_v<T> && alignof(T) == sizeof(Word));

  static void Copy(const T& from, T& to) {
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof(T) / sizeof(Word); ++i) {
      const Word word = __atomic_load_n(reinterpret_cast<const Word*>(&from) + i, __ATOMIC_ACQUIRE);
      __atomic_store_n(reinterpret_cast<Word*>(&to) + i, word, __ATOMIC_RELEASE);
    }
  }

  void Advance() {
    version_.store(version_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  std::atomic<uint32_t> version_;
  T value_;
};

}  // namespace jvmtap::agent
