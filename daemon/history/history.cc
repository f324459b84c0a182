#include "daemon/history/history.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <set>

#include "daemon/history/bundle.h"
#include "daemon/serve/replies.h"
#include "jvmtap/v1/bundle.pb.h"

namespace jvmtap::daemon {
namespace {

constexpr int64_t kMemoryOnlyBytes = 8 << 20;
constexpr int64_t kExpireSeconds = 60;
// Each try encodes all that is unsaved.
constexpr int64_t kRetrySeconds = 5;
// JVMs that are saved together share the pages that are written, but their frames wait meanwhile.
constexpr std::chrono::milliseconds kLongestTransaction(5);
// At this pressure no age is left to halve.
constexpr int kHighestPressure = 26;
constexpr int kEasyPressure = 12;
// The rest is room for the saves until the next tick.
constexpr double kFull = 0.85;
// Halving the pressure may double the size.
constexpr double kRoomy = 0.4;

absl::Status ExportBundle(History& history, const Registry& registry,
                          const v1::ExportBundleRequest& request, ReplyStream& replies) {
  const absl::StatusOr<std::shared_ptr<Jvm>> jvm = registry.Find(request.jvm());
  if (!jvm.ok()) return jvm.status();
  absl::ReleasableMutexLock lock(&(*jvm)->mutex);
  const absl::StatusOr<Interval> range = ToInterval(**jvm, request.range());
  lock.Release();
  const absl::StatusOr<std::string> bundle =
      range.ok() ? history.Bundle(*jvm, *range, kMaxBundleBytes) : range.status();
  if (!bundle.ok()) return bundle.status();
  constexpr size_t kPartBytes = 1 << 20;
  for (size_t at = 0; at < bundle->size(); at += kPartBytes) {
    v1::ExportBundleResponse part;
    part.set_data(bundle->substr(at, kPartBytes));
    if (!replies.Write(part)) return absl::CancelledError("the bundle was not sent whole");
  }
  return absl::OkStatus();
}

}  // namespace

History::History(Registry& registry, std::shared_ptr<Database> database, std::string no_disk,
                 size_t max_bundle_bytes)
    : registry_(registry),
      database_(std::move(database)),
      no_disk_(std::move(no_disk)),
      max_bundle_bytes_(max_bundle_bytes),
      fault_(no_disk_) {}

History::~History() = default;

absl::StatusOr<std::unique_ptr<History>> History::Open(const HistoryOptions& options,
                                                       Registry& registry, Calls& calls) {
  absl::StatusOr<std::shared_ptr<Database>> database =
      options.max_disk_bytes == 0 ? Database::InMemory(kMemoryOnlyBytes)
                                  : Database::Open(options.data_dir, options.max_disk_bytes);
  if (absl::IsAlreadyExists(database.status())) return database.status();
  std::string no_disk;
  if (!database.ok()) {
    no_disk = absl::StrCat(database.status().message(),
                           "; a short history is kept in memory until the daemon is restarted");
    spdlog::error("{}", no_disk);
    database = Database::InMemory(kMemoryOnlyBytes);
  }
  std::unique_ptr<History> history(
      new History(registry, *std::move(database), no_disk,
                  options.max_memory_bytes != 0 ? options.max_memory_bytes / 4 : kMaxBundleBytes));
  registry.SetSaver([self = history.get()](const Jvm& jvm) { return self->SaveNow(jvm); });
  calls.AddStreaming<v1::ExportBundleRequest>(
      std::bind_front(ExportBundle, std::ref(*history), std::cref(registry)));
  {
    const absl::MutexLock lock(&history->mutex_);
    history->RestoreAll();
  }
  for (uint32_t number = 0; const std::string& path : options.bundles) {
    if (absl::Status status = OpenBundle(path, ++number, registry); !status.ok()) return status;
  }
  for (const std::shared_ptr<Jvm>& jvm : registry.List()) {
    const absl::MutexLock lock(&jvm->mutex);
    if (options.mask_secrets) jvm->counters.HideSecrets();
  }
  return history;
}

void History::RestoreAll() {
  std::vector<int64_t> keys;
  int64_t heard = 0;
  for (Sqlite::Cursor row = database_->reader().Query("SELECT key, heard FROM jvms ORDER BY key");
       row.Next();) {
    keys.push_back(last_key_ = row.Number(0));
    heard = std::max(heard, row.Number(1));
  }
  clock_base_ = heard - Seconds();
  for (const int64_t key : keys) {
    try {
      std::unique_ptr<StoredJvm> stored = StoredJvm::Restore(database_, key, registry_.clock());
      if (registry_.AdmitRestored(stored->jvm())) stored_[stored->jvm().get()] = std::move(stored);
    } catch (const ArchiveError& error) {
      spdlog::error("JVM number {} of the history is left as it is, and not served: {}", key,
                    error.what());
    }
  }
}

StoredJvm& History::StoredFor(const std::shared_ptr<Jvm>& jvm) {
  std::unique_ptr<StoredJvm>& stored = stored_[jvm.get()];
  if (stored != nullptr) return *stored;
  const auto before = stored_.find(jvm->predecessor.get());
  if (before == stored_.end()) {
    stored = std::make_unique<StoredJvm>(database_, ++last_key_, jvm);
  } else {
    stored = std::make_unique<StoredJvm>(database_, before->second->key(), jvm,
                                         before->second->tables()[0]->kept_since());
    stored_.erase(before);
  }
  jvm->predecessor = nullptr;
  return *stored;
}

std::string History::SaveSome(std::span<const std::shared_ptr<Jvm>>& jvms, bool retries) {
  std::vector<std::unique_ptr<absl::Mutex, void (*)(absl::Mutex*)>> locks;
  const auto unlock = [](absl::Mutex* mutex) { mutex->Unlock(); };
  const auto has_failed = [&](const Jvm& jvm) {
    return !jvm.history_fault.empty() && jvm.history_fault != no_disk_;
  };
  const std::shared_ptr<Jvm>& first = jvms.front();
  jvms = jvms.subspan(1);
  first->mutex.Lock();
  locks.emplace_back(&first->mutex, unlock);
  if (first->bundle_number != 0) return "";
  if (!retries && has_failed(*first)) return first->history_fault;

  std::vector<StoredJvm*> group;
  const int64_t clock = Seconds();
  std::string fault = no_disk_;
  try {
    const auto deadline = std::chrono::steady_clock::now() + kLongestTransaction;
    group.push_back(&StoredFor(first));
    database_->writer().Transact([&] {
      group.back()->Write(clock);
      // One that has failed goes alone, so that it holds no other back.
      while (!jvms.empty() && !has_failed(*first) && std::chrono::steady_clock::now() < deadline &&
             jvms.front()->mutex.TryLock()) {
        locks.emplace_back(&jvms.front()->mutex, unlock);
        if (jvms.front()->bundle_number != 0 || has_failed(*jvms.front())) return;
        group.push_back(&StoredFor(jvms.front()));
        jvms = jvms.subspan(1);
        group.back()->Write(clock);
      }
    });
  } catch (const ArchiveError& error) {
    const auto* of_sqlite = dynamic_cast<const SqliteError*>(&error);
    cramped_ = cramped_ ||
               (of_sqlite != nullptr && of_sqlite->code == SQLITE_FULL && database_->DiskHasRoom());
    first->history_fault = fault =
        absl::StrCat("it cannot be saved, and is kept in memory meanwhile: ", error.what());
  }
  for (StoredJvm* stored : group) {
    stored->EndSave(fault == no_disk_, clock);
    stored->jvm()->history_fault = fault;
  }
  locks.clear();
  if (fault != no_disk_) return fault;
  try {
    database_->CheckpointIfDue();
    MakeRoom();
  } catch (const ArchiveError& error) {
    return absl::StrCat("the database cannot be kept within its size: ", error.what());
  }
  return no_disk_;
}

absl::Status History::SaveNow(const Jvm& jvm) {
  const absl::MutexLock lock(&mutex_);
  for (const std::shared_ptr<Jvm>& known : registry_.List()) {
    if (known.get() != &jvm) continue;
    std::span alone(&known, 1);
    if (const std::string fault = SaveSome(alone, true); !fault.empty())
      return absl::FailedPreconditionError("history: " + fault);
  }
  try {
    database_->Sync();
  } catch (const ArchiveError& error) {
    return absl::FailedPreconditionError(absl::StrCat("history: ", error.what()));
  }
  return absl::OkStatus();
}

void History::Tick() {
  const absl::MutexLock lock(&mutex_);
  const bool retries = Seconds() >= retry_at_;
  if (retries) retry_at_ = Seconds() + kRetrySeconds;
  const std::vector<std::shared_ptr<Jvm>> jvms = registry_.List();
  std::string fault = no_disk_;
  for (std::span rest(jvms); !rest.empty();) {
    if (std::string own = SaveSome(rest, retries); !own.empty()) fault = std::move(own);
  }
  try {
    if (fault != no_disk_ && retries) {
      // The journal's room can then be used again, even on a disk that is full.
      database_->Sync();
      MakeRoom();
    }
    const std::set<std::shared_ptr<Jvm>> known(jvms.begin(), jvms.end());
    std::erase_if(stored_, [&](const auto& entry) {
      if (known.contains(entry.second->jvm())) return false;
      StoredJvm::Delete(*database_, entry.second->key());
      return true;
    });
    if (Seconds() >= expire_at_) {
      expire_at_ = Seconds() + kExpireSeconds;
      // Under high pressure little is kept, so that eases as soon as there is any room.
      if (pressure_ > 0 &&
          database_->Fullness() < (pressure_ > kEasyPressure ? kFull - 0.1 : kRoomy))
        --pressure_;
      Expire();
      database_->ShrinkFile();
    }
    if (fault.empty() && pressure_ == kHighestPressure && database_->Fullness() > kFull)
      fault = "named baselines leave no room for history: delete some, or raise --max-disk";
  } catch (const ArchiveError& error) {
    if (fault == no_disk_) fault = absl::StrCat("old data cannot be deleted: ", error.what());
  }
  const absl::MutexLock fault_lock(&fault_mutex_);
  if (fault != fault_)
    spdlog::warn("history: {}", fault.empty() ? "it is being saved again" : fault);
  fault_ = fault;
}

void History::Expire() {
  std::erase_if(stored_, [&](const auto& entry) {
    StoredJvm& stored = *entry.second;
    absl::ReleasableMutexLock lock(&stored.jvm()->mutex);
    const bool stays = stored.Expire(Seconds(), pressure_);
    lock.Release();
    const bool goes = !stays && registry_.Forget(*stored.jvm());
    if (goes) StoredJvm::Delete(*database_, stored.key());
    database_->CheckpointIfDue();
    return goes;
  });
}

void History::MakeRoom() {
  const double fullness = database_->Fullness();
  // A save may need more than is kept free.
  const double target = std::exchange(cramped_, false) ? std::max(kRoomy, fullness - 0.15) : kFull;
  if (fullness <= target || pressure_ == kHighestPressure) return;
  for (Expire(); database_->Fullness() > target && pressure_ < kHighestPressure; Expire())
    ++pressure_;
}

std::string History::fault() const {
  const absl::MutexLock lock(&fault_mutex_);
  return fault_;
}

absl::StatusOr<std::string> History::Bundle(const std::shared_ptr<Jvm>& jvm, Interval range,
                                            size_t max_bytes) {
  const absl::MutexLock lock(&mutex_);
  const absl::MutexLock jvm_lock(&jvm->mutex);
  if (jvm->bundle_number != 0)
    return absl::FailedPreconditionError("this JVM is from a bundle: copy that file instead");
  try {
    return MakeBundle(StoredFor(jvm), range, std::min(max_bytes, max_bundle_bytes_));
  } catch (const ArchiveError& error) {
    return absl::DataLossError(absl::StrCat("the history cannot be read: ", error.what()));
  }
}

}  // namespace jvmtap::daemon
