// Turns the agent's reports about one kind of sampled allocations into the JVM's profile. The JVM's
// mutex must be held.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "daemon/ingest/symbol_table.h"
#include "daemon/jvm/jvm.h"
#include "daemon/memory/collection_record.h"
#include "jvmtap/wire/v1/memory.pb.h"

namespace jvmtap::daemon {

class AllocationFields {
 public:
  // Fails if the report is malformed.
  absl::Status Apply(v1::AllocationKind kind, const wire::v1::Allocations& report,
                     const SymbolTable& symbols, const CollectionRecord& collections, Jvm& jvm);

 private:
  // The agent may have several sites for one of these, since its ids change with the generation.
  struct Origin {
    Interned<Stack> stack;
    std::string class_name;
    std::string library;
    std::string function;
    JVMTAP_KEYED_BY(Origin, self.stack, self.class_name, self.library, self.function)
  };
  struct Site {
    // Into origins_.
    size_t origin = 0;
    v1::AllocationSite figures;
  };

  void ApplySite(const wire::v1::SampledSite& sampled, const SymbolTable& symbols);
  void ApplySurvival(const wire::v1::Allocations& report, const CollectionRecord& collections);
  void Name(size_t place, v1::AllocationSite& site) const;

  uint64_t start_ns_ = 0;
  // By the agent's index.
  absl::flat_hash_map<uint32_t, Site> sites_;
  std::vector<Origin> origins_;
  absl::flat_hash_map<Origin, size_t> origin_places_;
};

}  // namespace jvmtap::daemon
