// Short strings of bytes, numbered from 0 and kept end to end. Not thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace jvmtap::daemon {

class NumberedRecords {
 public:
  void Append(std::string_view record) {
    bytes_ += record;
    starts_.push_back(bytes_.size());
  }
  // Appends it unless an earlier call has, or seldom even then.
  uint32_t NumberOf(std::string_view record) {
    const auto hash = static_cast<uint32_t>(std::hash<std::string_view>()(record));
    const auto [known, is_new] = by_hash_.try_emplace(hash, size());
    if (!is_new && (*this)[known->second] == record) return known->second;
    Append(record);
    return known->second = size() - 1;
  }

  std::string_view operator[](size_t number) const {
    return std::string_view(bytes_).substr(starts_[number], starts_[number + 1] - starts_[number]);
  }
  size_t size() const { return starts_.size() - 1; }
  // An estimate of its memory.
  size_t bytes() const { return bytes_.size() + size() * 16; }

 private:
  std::string bytes_;
  std::vector<uint32_t> starts_ = {0};
  absl::flat_hash_map<uint32_t, uint32_t> by_hash_;
};

}  // namespace jvmtap::daemon
