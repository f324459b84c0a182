// Numbers stacks, so that each is stored once and not in every bucket. A dictionary only grows;
// when it is large another is begun, and the history deletes those that no row refers to. It keeps
// them encoded, since in a JVM that generates classes most are never seen again. Not thread-safe.
#pragma once

#include <map>

#include "absl/container/flat_hash_map.h"
#include "daemon/contention/numbered_records.h"
#include "daemon/contention/wait.h"
#include "daemon/series/stored_forms.h"

namespace jvmtap::daemon {

class StackDictionary {
 public:
  StackDictionary();

  int64_t number() const { return number_; }
  // From 1; 0 for null.
  uint32_t IdOf(const Interned<Stack>& stack);
  // The reverse, for this dictionary or one in the archive.
  Interned<Stack> Find(int64_t dictionary, int64_t id, const Archive* archive) const;

  Row Additions() const;
  void EndSave(bool saved);
  void DropCaches();

 private:
  struct Symbols {
    NumberedRecords frames;
    NumberedRecords stacks;
  };
  // The stacks keep the frames alive.
  struct Written {
    absl::flat_hash_map<const Frame*, uint32_t> frames;
    absl::flat_hash_map<Interned<Stack>, uint32_t> stacks;
    size_t frames_in_stacks = 0;
  };
  // By dictionary and id.
  struct Read {
    absl::flat_hash_map<std::pair<int64_t, int64_t>, Interned<Frame>> frames;
    absl::flat_hash_map<std::pair<int64_t, int64_t>, Interned<Stack>> stacks;
    size_t frames_in_stacks = 0;
  };

  const Symbols& SymbolsOf(int64_t dictionary, const Archive* archive) const;

  int64_t number_;
  Symbols own_;
  size_t saved_frames_ = 0;
  size_t saved_stacks_ = 0;

  // These are caches.
  Written written_;
  mutable Read read_;
  mutable std::map<int64_t, Symbols> loaded_;
};

}  // namespace jvmtap::daemon
