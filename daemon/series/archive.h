// What the subjects and the history know of each other. The JVM's mutex must be held.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

namespace jvmtap::daemon {

// Whole seconds since a JVM's start, without the last.
struct Seconds {
  bool operator==(const Seconds&) const = default;

  int64_t since = 0;
  int64_t until = 0;
};

// A bucket of level 0 is one second wide, and each level is eight times as wide as the one below.
inline constexpr int kTopLevel = 7;
constexpr int64_t WidthAt(int level) { return int64_t{1} << (3 * level); }
constexpr int64_t FloorAt(int level, int64_t second) { return second & -WidthAt(level); }
constexpr int64_t CeilAt(int level, int64_t second) {
  return FloorAt(level, second + WidthAt(level) - 1);
}
// Past every JVM's life, and aligned at every level.
inline constexpr int64_t kForever = int64_t{1} << 60;

// An encoded bucket. Several rows of one time add up.
struct Row {
  int level = 0;
  int64_t start = 0;
  // The number of the dictionary that it refers to, if any.
  int64_t dictionary = 0;
  std::string data;
};

// Thrown when stored data cannot be read or written.
struct ArchiveError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The saved rows of one subject of one JVM.
class Archive {
 public:
  virtual ~Archive() = default;

  // What lies before this second has been dropped.
  virtual int64_t kept_since() const = 0;
  // To the edges of any rows that cannot be split.
  virtual Seconds Widen(Seconds range) const = 0;
  // Visits rows that together hold exactly what is saved of a widened range: as few as possible,
  // but none above `max_level` where finer ones exist. They come in a few runs, each newest first,
  // and returning false skips the rest of a run.
  virtual void Read(Seconds range, int max_level,
                    absl::FunctionRef<bool(const Row&)> visit) const = 0;
  // All that has been added to a dictionary, in order.
  virtual std::string Dictionary(int64_t number) const = 0;
};

// A subject, as the history sees it.
class Archived {
 public:
  virtual ~Archived() = default;

  void SetArchive(std::shared_ptr<const Archive> archive) { archive_ = std::move(archive); }

  virtual Seconds Widen(Seconds range) const = 0;
  virtual std::vector<Row> UnsavedRows() = 0;
  // Their sum, with no level or start.
  virtual Row Merge(std::span<const Row> rows) = 0;
  // Whatever it has besides buckets, with no level or start.
  virtual Row State() { return {}; }
  virtual void Restore(const Row& /*state*/) {}
  // What the calls above have added to the current dictionary since the last save.
  virtual Row DictionaryAdditions() const { return {}; }
  // All of the above has been saved, or none of it.
  virtual void EndSave(bool saved) = 0;
  // Drops what it can read again. Unless `running`, it expects little more to save.
  virtual void DropCaches(bool /*running*/) {}
  // Halves the number of unsaved buckets, at the cost of resolution. Returns whether it could.
  virtual bool Shrink() = 0;

 protected:
  // Null until the first save.
  std::shared_ptr<const Archive> archive_;
};

}  // namespace jvmtap::daemon
