#include "daemon/history/bundle.h"

#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "daemon/history/compression.h"

namespace jvmtap::daemon {
namespace {

constexpr char kBundleHeading[] = "jvmtap bundle ";

struct TooLarge : std::exception {};

// To buckets that every subject has whole.
Seconds BundleRange(const StoredJvm& stored, Interval range) {
  Jvm& jvm = *stored.jvm();
  const auto second_of = [&](int64_t time_ns) {
    return (std::clamp(time_ns, jvm.start_ns(), jvm.now_ns()) - jvm.start_ns()) / kSecondNs;
  };
  // With the reading that the counters' changes start from.
  Seconds seconds{std::max(second_of(range.since_ns) - 1, stored.tables()[0]->kept_since()),
                  second_of(range.until_ns) + 1};
  for (Seconds before{-1, -1}; std::exchange(before, seconds) != seconds;) {
    for (const Archived* subject : jvm.subjects()) seconds = subject->Widen(seconds);
  }
  return {seconds.since, seconds.until > stored.LastSecond() ? kForever : seconds.until};
}

void AddSubject(Archived& subject, const BucketTable& table, Seconds range, size_t& room,
                store::v1::Bundle& bundle) {
  std::set<int64_t> dictionaries;
  const auto add = [&](store::v1::Row row) {
    if (row.data().size() > room) throw TooLarge();
    room -= row.data().size();
    dictionaries.insert(row.dictionary());
    *bundle.add_buckets() = std::move(row);
  };
  table.Export(range, add);
  for (const Row& row : subject.UnsavedRows()) {
    if (row.start >= range.since && row.start < range.until) add(table.ToStored(row));
  }
  Row state = subject.State();
  state.level = BucketTable::kStateLevel;
  add(table.ToStored(state));
  const Row additions = subject.DictionaryAdditions();
  for (const int64_t number : dictionaries) {
    const std::string all =
        table.Dictionary(number) + (number == additions.dictionary ? additions.data : "");
    if (!all.empty()) *bundle.add_dictionaries() = table.ToStored({0, 0, number, all});
  }
}

// The document as it would have been some time earlier.
std::string DeadlocksEarlier(const std::string& document, int64_t earlier_ns) {
  auto all = ParseStored<v1::ListDeadlocksResponse>(document);
  v1::ListDeadlocksResponse begun;
  for (v1::Deadlock& deadlock : *all.mutable_deadlocks()) {
    for (v1::DeadlockLink& link : *deadlock.mutable_links())
      link.set_wait_ns(link.wait_ns() - earlier_ns);
    if (std::ranges::min(deadlock.links(), {}, &v1::DeadlockLink::wait_ns).wait_ns() >= 0)
      *begun.add_deadlocks() = deadlock;
  }
  return begun.SerializeAsString();
}

std::shared_ptr<Jvm> LoadBundle(const store::v1::Bundle& bundle, const Clock& clock) {
  const std::shared_ptr<Database> database = Database::InMemory(4 * kMaxBundleBytes);
  Sqlite& writer = database->writer();
  const auto table_of = [&](const store::v1::Row& row) {
    return BucketTable(database, 1, row.subject(), 0);
  };
  writer.Transact([&] {
    writer.Run("INSERT INTO jvms VALUES (1, 0, ?, ?)", bundle.kept_since(),
               Compress(bundle.state().SerializeAsString()));
    for (const auto& [name, data] : bundle.documents())
      writer.Run("INSERT INTO documents VALUES (1, ?, ?)", name, data);
    for (const store::v1::Row& row : bundle.buckets()) table_of(row).Insert(row);
    for (const store::v1::Row& row : bundle.dictionaries()) table_of(row).InsertDictionary(row);
  });
  return StoredJvm::Restore(database, 1, clock)->jvm();
}

}  // namespace

absl::StatusOr<std::string> MakeBundle(const StoredJvm& stored, Interval range, size_t max_bytes) {
  Jvm& jvm = *stored.jvm();
  if (range.since_ns > jvm.now_ns() || range.until_ns < jvm.start_ns())
    return absl::OutOfRangeError("that range of time lies outside the JVM's life");
  const Seconds seconds = BundleRange(stored, range);
  store::v1::Bundle bundle;
  bundle.set_kept_since(seconds.since);
  store::v1::JvmState& state = *bundle.mutable_state();
  state = jvm.Save();
  const bool has_end = seconds.until == kForever;
  if (!has_end) {
    state.set_now_ns(jvm.start_ns() + seconds.until * kSecondNs - 1);
    state.set_exited(false);
    state.set_unwatched(true);
    state.set_stalled_since_ns(0);
  }
  for (const auto& [name, data] : jvm.documents.WithPrefix("")) {
    if (!has_end && name == Jvm::kThreadsDocument) continue;
    (*bundle.mutable_documents())[name] = Compress(
        name == Jvm::kDeadlocksDocument ? DeadlocksEarlier(data, jvm.now_ns() - state.now_ns())
                                        : data);
  }
  try {
    size_t room = max_bytes;
    for (size_t i = 0; i < Jvm::kSubjects; ++i)
      AddSubject(*jvm.subjects()[i], *stored.tables()[i], seconds, room, bundle);
    if (bundle.ByteSizeLong() > max_bytes) throw TooLarge();
  } catch (const TooLarge&) {
    return absl::ResourceExhaustedError(absl::StrCat("the bundle would be over ", max_bytes >> 20,
                                                     " MB: choose a shorter range with --since"));
  }
  // Step by step, so that there are never more than two copies.
  std::string bytes = std::exchange(bundle, {}).SerializeAsString();
  bytes = Compress(bytes);
  bytes.insert(0, absl::StrCat(kBundleHeading, kHistoryFormat, "\n"));
  return bytes;
}

absl::Status OpenBundle(const std::string& path, uint32_t number, Registry& registry) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return absl::NotFoundError(absl::StrCat("cannot read ", path, ": ", error.message()));
  if (size > kMaxBundleBytes + (1 << 20))
    return absl::InvalidArgumentError(path + " is over 100 MB, which no bundle is");
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return absl::ErrnoToStatus(errno, "cannot read " + path);
  if (!bytes.starts_with(kBundleHeading))
    return absl::InvalidArgumentError(
        path +
        " is not a bundle: make one with jvmtap export, and unpack it if it is in an archive");
  char* rest = nullptr;
  if (std::strtol(&bytes[sizeof(kBundleHeading) - 1], &rest, 10) > kHistoryFormat)
    return absl::InvalidArgumentError(path +
                                      " is from a later release of jvmtap: open it with that");
  try {
    CheckStored(*rest == '\n');
    auto bundle = ParseStored<store::v1::Bundle>(
        Decompress(std::string_view(bytes).substr(rest + 1 - bytes.data())));
    for (std::string& id = *bundle.mutable_state()->mutable_identity()->mutable_id();
         registry.Has(id);)
      id = absl::StrFormat("%016x%016x", std::hash<std::string>()(id),
                           std::hash<std::string>()(path));
    const std::shared_ptr<Jvm> jvm = LoadBundle(bundle, registry.clock());
    jvm->bundle_number = number;
    registry.AdmitRestored(jvm);
    return absl::OkStatus();
  } catch (const ArchiveError&) {
    return absl::DataLossError(path + " is cut off or damaged: copy it again, as a binary file");
  }
}

}  // namespace jvmtap::daemon
