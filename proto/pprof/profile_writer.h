// Encodes stacks and their values in pprof's format. Not thread-safe.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::pprof {

class ProfileWriter {
 public:
  // A name and its unit, or a label's key and value.
  using Pair = std::pair<std::string_view, std::string_view>;

  // Every sample has a value of each of `types`, of which the last is shown by default.
  ProfileWriter(std::initializer_list<Pair> types, Pair period_type, int64_t period);

  void SetRange(const v1::TimeRange& range);
  void AddComment(std::string_view text);
  // `placeholder` is the one frame of a sample whose stack is empty. Empty labels are left out.
  void AddSample(const v1::Stack& stack, std::string_view placeholder,
                 std::initializer_list<int64_t> values, std::span<const Pair> labels);

  // Compressed with gzip, as pprof files are.
  std::string Finish() const;

 private:
  int64_t StringIndex(std::string_view text);
  uint64_t LocationId(std::string_view function, uint32_t line);
  void AddValueType(uint32_t field, Pair type);

  // Repeated fields may be interleaved, so each entry is appended when it is first needed.
  std::string profile_;
  absl::flat_hash_map<std::string, int64_t> strings_;
  // By the string index of the name.
  absl::flat_hash_map<int64_t, uint64_t> functions_;
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, uint64_t> locations_;
};

}  // namespace jvmtap::pprof
