// Bytes by key, which the history saves when they change and restores with their JVM. Not
// thread-safe.
#pragma once

#include <map>
#include <ranges>
#include <set>
#include <string>

namespace jvmtap::daemon {

class Documents {
 public:
  // A JVM with a key that starts with this outlives the history's limits on age and size.
  static constexpr char kKept[] = "kept/";

  void Put(const std::string& key, std::string bytes) {
    const auto [at, is_new] = by_key_.try_emplace(key);
    if (!is_new && at->second == bytes) return;
    at->second = std::move(bytes);
    changed_.insert(key);
  }
  // Returns whether there was one.
  bool Erase(const std::string& key) {
    if (by_key_.erase(key) == 0) return false;
    changed_.insert(key);
    return true;
  }
  // Null if there is none.
  const std::string* Find(const std::string& key) const {
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? &found->second : nullptr;
  }
  // Pairs of key and bytes, in the order of their keys.
  auto WithPrefix(const std::string& prefix) const {
    return std::ranges::subrange(by_key_.lower_bound(prefix), by_key_.lower_bound(prefix + '\xff'));
  }

  // For the history: the keys that were put or erased since MarkSaved.
  const std::set<std::string>& changed() const { return changed_; }
  void MarkSaved() { changed_.clear(); }

 private:
  std::map<std::string, std::string> by_key_;
  std::set<std::string> changed_;
};

}  // namespace jvmtap::daemon
