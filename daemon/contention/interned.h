// An immutable value that exists once in the process however many JVMs refer to it, and goes with
// its last reference. Handles are equal and hash by address, and sort by value. Any thread may use
// them.
#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace jvmtap::daemon {

template <typename T>
class Interned {
 public:
  // Null, which stands for "unknown".
  Interned() = default;

  explicit Interned(T value) {
    const std::lock_guard lock(pool().mutex);
    node_ = *pool().nodes.lazy_emplace(value,
                                       [&](const auto& make) { make(new Node{std::move(value)}); });
    ++node_->references;
  }
  // Null unless the value exists already.
  static Interned Existing(const T& value) {
    Interned handle;
    const std::lock_guard lock(pool().mutex);
    if (const auto found = pool().nodes.find(value); found != pool().nodes.end())
      ++(handle.node_ = *found)->references;
    return handle;
  }

  Interned(const Interned& other) : node_(other.node_) {
    if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Interned(Interned&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Interned& operator=(const Interned& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    if (node_ != other.node_) *this = Interned(other);
    return *this;
  }
  Interned& operator=(Interned&& other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Interned() {
    if (node_ != nullptr) Release();
  }

  const T* get() const { return node_ != nullptr ? &node_->value : nullptr; }
  const T& operator*() const { return node_->value; }
  const T* operator->() const { return &node_->value; }
  explicit operator bool() const { return node_ != nullptr; }

  bool operator==(const Interned&) const = default;
  std::strong_ordering operator<=>(const Interned& other) const {
    if (node_ == other.node_ || node_ == nullptr || other.node_ == nullptr)
      return (node_ != nullptr) <=> (other.node_ != nullptr);
    return node_->value <=> other.node_->value;
  }
  template <typename H>
  friend H AbslHashValue(H state, const Interned& handle) {
    return H::combine(std::move(state), handle.node_);
  }

 private:
  struct Node {
    const T value;
    std::atomic<uint32_t> references{0};
  };
  struct ByValue {
    using is_transparent = void;

    static const T& Of(const T& value) { return value; }
    static const T& Of(const Node* node) { return node->value; }
    size_t operator()(const auto& one) const { return absl::Hash<T>()(Of(one)); }
    bool operator()(const auto& a, const auto& b) const { return Of(a) == Of(b); }
  };
  struct Pool {
    std::mutex mutex;
    absl::flat_hash_set<Node*, ByValue, ByValue> nodes;
  };

  static Pool& pool() {
    static auto* const pool = new Pool;
    return *pool;
  }

  void Release() {
    uint32_t count = node_->references.load(std::memory_order_relaxed);
    while (count > 1) {
      if (node_->references.compare_exchange_weak(count, count - 1)) return;
    }
    // The last reference goes under the mutex, so that no one finds a dying node.
    {
      const std::lock_guard lock(pool().mutex);
      if (--node_->references != 0) return;
      pool().nodes.erase(node_);
    }
    delete node_;
  }

  Node* node_ = nullptr;
};

}  // namespace jvmtap::daemon
