// Writes and reads the parts of a store.v1.Waits, which must be read in the order of writing.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/contention/stack_dictionary.h"
#include "daemon/contention/wait_cells.h"

namespace jvmtap::daemon {

class WaitsWriter {
 public:
  explicit WaitsWriter(StackDictionary& stacks) : stacks_(stacks) {}

  void AddKey(const WaitKey& key);
  void AddCells(const WaitCells& cells);
  template <typename Waits>
  void AddList(const Waits& waits) {
    message.add_list_sizes(std::ranges::size(waits));
    for (const Wait& wait : waits) {
      AddKey(wait.key);
      message.add_times_ns(wait.start_ns);
      message.add_times_ns(wait.end_ns);
    }
  }
  Row Finish() const { return ToRow(message, stacks_.number()); }

  store::v1::Waits message;

 private:
  template <typename Named>
  uint32_t NameId(const Interned<Named>& named, std::string Named::* text);

  StackDictionary& stacks_;
  absl::flat_hash_map<const void*, uint32_t> name_ids_;
};

class WaitsReader {
 public:
  WaitsReader(const Row& row, const StackDictionary& stacks, const Archive* archive);

  WaitKey NextKey();
  WaitCells NextCells();
  std::vector<Wait> NextList();

  const store::v1::Waits message;

 private:
  template <typename Enum>
  static Enum Checked(int64_t number, Enum last);
  template <typename Named, typename Make>
  Interned<Named> NextName(std::vector<Interned<Named>>& made, Make make);

  const int64_t dictionary_;
  const StackDictionary& stacks_;
  const Archive* archive_;
  Column<google::protobuf::RepeatedField<int64_t>> keys_{message.keys()};
  Column<google::protobuf::RepeatedField<int64_t>> times_ns_{message.times_ns()};
  Column<google::protobuf::RepeatedField<uint32_t>> table_sizes_{message.table_sizes()};
  Column<google::protobuf::RepeatedField<uint32_t>> list_sizes_{message.list_sizes()};
  TallyReader tallies_{message.tallies()};
  std::vector<Interned<LockClass>> lock_classes_;
  std::vector<Interned<ThreadName>> thread_names_;
};

}  // namespace jvmtap::daemon
