// Gives ids to names, methods, frames and stacks, so that each is sent once. Any thread may intern
// without blocking; only the sender reads definitions back and starts generations.
//
// Two generations exist at a time: the current one and the one before, which buffered events may
// still refer to. An id includes its generation, so a stale id is never taken for another.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "agent/trace/arena.h"

namespace jvmtap::agent {

enum class DefinitionKind : uint8_t { kText, kMethod, kFrame, kStack, kLockClass, kThreadName };

// What the sender gets. The meaning of `value` is the wire message's for that kind.
struct Definition {
  uint32_t id;
  DefinitionKind kind;
  std::array<uint32_t, 2> value;
  std::string_view key;
};

template <typename T>
std::string_view BytesOf(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

class Dictionary {
  struct Generation {
    explicit Generation(size_t bytes) : arena(bytes) {}

    Arena arena;
    std::atomic<uint32_t> number{0};
    std::atomic<uint32_t> writers{0};
    std::atomic<uint32_t> last_index{0};
    // The definitions form a list, newest first.
    std::atomic<uint32_t> newest{0};
    uint32_t newest_sent = 0;
  };

 public:
  // Keeps the current generation from being cleared while it lives.
  class Writer {
   public:
    explicit Writer(Dictionary& dictionary);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer() { generation_->writers.fetch_sub(1); }

    // The id of `key`, or 0 if it has none.
    uint32_t Find(DefinitionKind kind, std::string_view key) const;
    // A new id for `key`, or 0 if the generation is full. Racing threads may each get their own.
    uint32_t Add(DefinitionKind kind, std::string_view key, std::array<uint32_t, 2> value = {});

    // The id of some text, cut to the protocol's limit.
    uint32_t Text(std::string_view text);
    // The id of something that consists of a text and a number.
    uint32_t Tagged(DefinitionKind kind, std::string_view text, uint32_t tag);

    Arena& arena() { return generation_->arena; }
    uint32_t generation() const { return generation_->number.load(std::memory_order_relaxed); }

   private:
    Generation* generation_;
  };

  // Reads the current generation's arena without keeping it from being cleared, which is cheaper.
  // What was read before a call of valid() that returned true is sound.
  class Reader {
   public:
    explicit Reader(const Dictionary& dictionary)
        : number_(dictionary.generation()), generation_(dictionary.generations_[number_ % 2]) {}

    const Arena& arena() const { return generation_.arena; }
    bool valid() const { return generation_.number.load(std::memory_order_acquire) == number_; }

   private:
    uint32_t number_;
    const Generation& generation_;
  };

  explicit Dictionary(size_t bytes);

  // Counts from 1.
  uint32_t generation() const { return current_.load(); }

  // Calls `send(definition)` for those added since the last call, oldest first.
  template <typename Send>
  void SendNew(Send send) {
    for (const uint32_t number : {generation() - 1, generation()}) {
      Generation& source = generations_[number % 2];
      for (const uint32_t record : Unsent(source)) {
        source.newest_sent = record;
        send(Read(source, record));
      }
    }
  }
  // Makes SendNew start from the beginning, for a new connection.
  void Resend();

  bool nearly_full() const { return generations_[generation() % 2].arena.nearly_full(); }
  // Starts a new generation, unless the previous one is still being written or has not been sent.
  bool TryStartGeneration();

  size_t touched_bytes() const;

 private:
  static std::vector<uint32_t> Unsent(const Generation& generation);
  Definition Read(const Generation& generation, uint32_t record);

  std::array<Generation, 2> generations_;
  std::atomic<uint32_t> current_{1};
  std::vector<uint64_t> key_;
};

}  // namespace jvmtap::agent
