// What one connection's ids stand for. Only the ingest thread uses it.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "daemon/contention/wait.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

class SymbolTable {
 public:
  // Fails if the definition refers to nothing or is over a limit.
  absl::Status Define(const wire::v1::Definition& definition);

  // Null if the id is 0, of a forgotten generation or of another type.
  template <typename T>
  const Interned<T>& Find(uint32_t id) const {
    static const Interned<T> kUnknown;
    for (const Generation& generation : generations_) {
      if (generation.number != GenerationNumber(id)) continue;
      const auto found = generation.symbols.find(id);
      if (found == generation.symbols.end()) break;
      if (const auto* symbol = std::get_if<Interned<T>>(&found->second)) return *symbol;
    }
    return kUnknown;
  }
  // Whether the id is of a stack that satisfies IsIdleAtLock.
  bool IsIdleStack(uint32_t id) const { return !idle_stacks_.empty() && idle_stacks_.contains(id); }
  // What the definitions that are kept count towards their limits.
  size_t defined_bytes() const;

 private:
  using Symbol =
      std::variant<std::monostate, Interned<std::string>, Interned<Method>, Interned<Frame>,
                   Interned<Stack>, Interned<LockClass>, Interned<ThreadName>>;
  struct Generation {
    uint32_t number;
    size_t bytes = 0;
    absl::flat_hash_map<uint32_t, Symbol> symbols = {};
  };

  static uint32_t GenerationNumber(uint32_t id) { return id >> wire::v1::LIMIT_ID_INDEX_BITS; }
  Generation& GenerationOf(uint32_t id);
  // Sets `valid` to false if the definition refers to nothing.
  Symbol Resolve(const wire::v1::Definition& definition, bool& valid) const;

  // Oldest first.
  std::vector<Generation> generations_;
  absl::flat_hash_set<uint32_t> idle_stacks_;
};

}  // namespace jvmtap::daemon
