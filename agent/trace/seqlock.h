// A small value that one thread writes and others read, with neither ever waiting.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

namespace jvmtap::agent {

// Zero bytes are a valid, unpublished state.
template <typename T>
class Seqlock {
 public:
  // The value must not be published now.
  void Publish(const T& value) {
    const auto words = std::bit_cast<Words>(value);
    for (size_t i = 0; i < words.size(); ++i) words_[i].store(words[i], std::memory_order_release);
    Advance();
  }

  // The value must be published now. It stays readable through Last().
  void Withdraw() { Advance(); }

  // For the writer: what it published last.
  T Last() const {
    Words words;
    for (size_t i = 0; i < words.size(); ++i) words[i] = words_[i].load(std::memory_order_acquire);
    return std::bit_cast<T>(words);
  }

  // Differs for each publication, and is odd while there is one.
  uint32_t version() const { return version_.load(std::memory_order_acquire); }

  // The value that was published as `expected_version`, if it still is.
  std::optional<T> Read(uint32_t expected_version) const {
    if (expected_version % 2 == 0) return std::nullopt;
    const T value = Last();
    if (version() != expected_version) return std::nullopt;
    return value;
  }

 private:
  using Words = std::array<uint64_t, sizeof(T) / sizeof(uint64_t)>;

  void Advance() {
    version_.store(version_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  std::atomic<uint32_t> version_;
  std::array<std::atomic<uint64_t>, sizeof(T) / sizeof(uint64_t)> words_;
};

}  // namespace jvmtap::agent
