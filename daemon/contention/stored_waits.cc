#include "daemon/contention/stored_waits.h"

namespace jvmtap::daemon {

template <typename Named>
uint32_t WaitsWriter::NameId(const Interned<Named>& named, std::string Named::* text) {
  if (!named) return 0;
  const auto [known, is_new] = name_ids_.try_emplace(named.get(), name_ids_.size() + 1);
  if (is_new) {
    store::v1::Name& name = *message.add_names();
    name.set_text((*named).*text);
    name.set_kind(static_cast<uint32_t>(named->kind));
  }
  return known->second;
}

void WaitsWriter::AddKey(const WaitKey& key) {
  message.add_keys(NameId(key.lock_class, &LockClass::name));
  message.add_keys(key.lock_hash);
  message.add_keys(static_cast<int64_t>(key.detail));
  message.add_keys(static_cast<int64_t>(key.holding));
  for (const Party* party : {&key.waiter, &key.owner}) {
    message.add_keys(party->thread);
    message.add_keys(NameId(party->name, &ThreadName::text));
    message.add_keys(stacks_.IdOf(party->stack));
  }
}

void WaitsWriter::AddCells(const WaitCells& cells) {
  message.add_table_sizes(cells.map().size());
  for (const auto& [key, tally] : cells.map()) {
    AddKey(key);
    AppendTally(tally, *message.mutable_tallies());
  }
}

WaitsReader::WaitsReader(const Row& row, const StackDictionary& stacks, const Archive* archive)
    : message(ParseStored<store::v1::Waits>(row.data)),
      dictionary_(row.dictionary),
      stacks_(stacks),
      archive_(archive),
      lock_classes_(message.names_size() + 1),
      thread_names_(message.names_size() + 1) {}

template <typename Enum>
Enum WaitsReader::Checked(int64_t number, Enum last) {
  CheckStored(number >= 0 && number <= static_cast<int64_t>(last));
  return static_cast<Enum>(number);
}

template <typename Named, typename Make>
Interned<Named> WaitsReader::NextName(std::vector<Interned<Named>>& made, Make make) {
  const int id = Checked(keys_.Next(), message.names_size());
  if (id != 0 && !made[id]) made[id] = make(message.names(id - 1));
  return made[id];
}

WaitKey WaitsReader::NextKey() {
  WaitKey key;
  key.lock_class = NextName(lock_classes_, [](const store::v1::Name& name) {
    return Interned(LockClass{name.text(), Checked(name.kind(), WaitKind::kOther)});
  });
  key.lock_hash = keys_.Next();
  key.detail = Checked(keys_.Next(), Detail::kNothing);
  key.holding = Checked(keys_.Next(), Holding::kShared);
  for (Party* party : {&key.waiter, &key.owner}) {
    party->thread = keys_.Next();
    party->name = NextName(thread_names_, [](const store::v1::Name& name) {
      return ThreadName::Of(name.text(), Checked(name.kind(), ThreadKind::kPinned));
    });
    party->stack = stacks_.Find(dictionary_, keys_.Next(), archive_);
  }
  return key;
}

WaitCells WaitsReader::NextCells() {
  const int size = Checked(table_sizes_.Next(), message.keys_size());
  WaitCells::Map map(size);
  for (int i = 0; i < size; ++i) map.emplace(NextKey(), tallies_.Next());
  return WaitCells(std::move(map));
}

std::vector<Wait> WaitsReader::NextList() {
  std::vector<Wait> waits(Checked(list_sizes_.Next(), message.times_ns_size()));
  for (Wait& wait : waits) {
    wait = {NextKey(), times_ns_.Next(), times_ns_.Next()};
    CheckStored(wait.start_ns >= 0 && wait.start_ns <= wait.end_ns);
  }
  return waits;
}

}  // namespace jvmtap::daemon
