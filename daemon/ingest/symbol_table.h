// What one connection's ids stand for. Only the ingest thread uses it.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <variant>

#include "absl/container/flat_hash_map.h"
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
    const auto found = symbols_.find(id);
    const auto* symbol =
        found == symbols_.end() ? nullptr : std::get_if<Interned<T>>(&found->second);
    return symbol != nullptr ? *symbol : kUnknown;
  }

 private:
  using Symbol =
      std::variant<std::monostate, Interned<std::string>, Interned<Method>, Interned<Frame>,
                   Interned<Stack>, Interned<LockClass>, Interned<ThreadName>>;
  struct Generation {
    uint32_t number;
    size_t bytes;
  };

  Generation& GenerationOf(uint32_t id);
  // Sets `valid` to false if the definition refers to nothing.
  Symbol Resolve(const wire::v1::Definition& definition, bool& valid) const;

  absl::flat_hash_map<uint32_t, Symbol> symbols_;
  std::deque<Generation> generations_;
};

}  // namespace jvmtap::daemon
