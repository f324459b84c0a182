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
    auto* candidate = new Node{std::move(value)};
    {
      const std::lock_guard lock(pool().mutex);
      node_ = *pool().nodes.insert(candidate).first;
      ++node_->references;
    }
    if (node_ != candidate) delete candidate;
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
    size_t operator()(const Node* node) const { return absl::Hash<T>()(node->value); }
    bool operator()(const Node* a, const Node* b) const { return a->value == b->value; }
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
