#include "daemon/gc/gc_log.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kOpenCollections = 64;
constexpr int kMaxWorkers = 1024;
constexpr int kOldestAge = 16;
constexpr int64_t kMegabyte = 1 << 20;

// The JVM writes a decimal comma if its locale has one. 0 if it is not a sensible number.
double Decimal(std::string text) {
  std::ranges::replace(text, ',', '.');
  double number = 0;
  return absl::SimpleAtod(text, &number) && number >= 0 && number < 1e9 ? number : 0;
}

int64_t MillisecondsToNs(const std::string& text) { return std::llround(Decimal(text) * 1e6); }

// From such as "Young (Normal) (G1 Evacuation Pause) (Evacuation Failure)".
void NamePause(const std::string& description, v1::GcPause& pause, v1::Evacuation& evacuation) {
  static const RE2 kRemark(R"( \(((?:[^()]|\([^()]*\))*)\))");
  const size_t end_of_kind = std::min(description.find(" ("), description.size());
  pause.set_kind(description.substr(0, end_of_kind));
  const bool names_cause = pause.kind() == "Young" || pause.kind() == "Full";
  re2::StringPiece rest = re2::StringPiece(description).substr(end_of_kind);
  std::vector<std::string> remarks;
  for (std::string remark; RE2::Consume(&rest, kRemark, &remark);) {
    if (remark.starts_with("Evacuation Failure")) {
      // An object that native code has pinned stays where it is however much room there is.
      if (remark != "Evacuation Failure: Pinned") evacuation.set_failures(1);
    } else {
      remarks.push_back(remark);
    }
  }
  if (names_cause && !remarks.empty()) {
    pause.set_cause(remarks.back());
    remarks.pop_back();
  }
  for (const std::string& remark : remarks)
    absl::StrAppend(pause.mutable_kind(), " (", remark, ")");
}

// From such as "Trigger: Free (12M) is below minimum threshold (13M)", without the figures.
bool ReadTrigger(const std::string& text, std::string& cause) {
  static const RE2 kTrigger(R"(^Trigger(?: \(\w+\))?: ([ -~]{1,300}?)(?:\. |$))");
  static const RE2 kFigures(R"( \([^()]*\d[^()]*\)| \d+ of \d+| \d\S*)");
  if (!RE2::PartialMatch(text, kTrigger, &cause)) return false;
  RE2::GlobalReplace(&cause, kFigures, "");
  return true;
}

bool AddAge(const std::string& text, v1::Evacuation& evacuation) {
  static const RE2 kThreshold(R"(new threshold (\d{1,2}))");
  static const RE2 kAge(R"(^- age +(\d{1,2}): +(\d{1,15}) bytes)");
  int number = 0;
  int64_t bytes = 0;
  if (RE2::PartialMatch(text, kThreshold, &number)) {
    evacuation.set_tenuring_threshold(number);
  } else if (RE2::PartialMatch(text, kAge, &number, &bytes) &&
             evacuation.ages_size() < kOldestAge) {
    v1::Age& age = *evacuation.add_ages();
    age.set_age(number);
    age.set_bytes(bytes);
  } else {
    return text.starts_with("Age table");
  }
  return true;
}

std::optional<PauseSummary> ReadPauseSummary(int64_t time_ns, re2::StringPiece text) {
  static const RE2 kStart(R"((\d{1,9}) (\d{1,2}))");
  static const RE2 kBytes(R"( (\d{1,15}))");
  PauseSummary summary;
  summary.time_ns = time_ns;
  if (!RE2::Consume(&text, kStart, &summary.humongous_regions, &summary.tenuring_threshold))
    return std::nullopt;
  for (int64_t bytes = 0; summary.bytes.size() < kOldestAge && RE2::Consume(&text, kBytes, &bytes);)
    summary.bytes.push_back(bytes);
  return text.empty() ? std::optional(std::move(summary)) : std::nullopt;
}

bool AddCopying(const std::string& text, v1::Evacuation& evacuation) {
  static const RE2 kBuffers(
      R"(PLAB allocation: .* wasted: (\d{1,15})B,.* used: (\d{1,15})B, undo waste: (\d{1,15})B)");
  static const RE2 kDirect(R"(other allocation: .*, direct allocated: (\d{1,15})B)");
  int64_t waste = 0;
  int64_t copied = 0;
  int64_t undone = 0;
  if (!RE2::PartialMatch(text, kBuffers, &waste, &copied, &undone) &&
      !RE2::PartialMatch(text, kDirect, &copied)) {
    return text.find(" sizing") != std::string::npos;
  }
  v1::Copying& copying =
      text.starts_with("Old") ? *evacuation.mutable_to_old() : *evacuation.mutable_to_survivor();
  copying.set_copied_bytes(copying.copied_bytes() + copied);
  copying.set_waste_bytes(copying.waste_bytes() + waste);
  copying.set_undo_waste_bytes(copying.undo_waste_bytes() + undone);
  if (evacuation.has_to_old()) evacuation.set_promoted_bytes(evacuation.to_old().copied_bytes());
  return true;
}

}  // namespace

bool GcLog::AddLine(int64_t time_ns, const std::string& tags, const std::string& text,
                    GcHistory& history) {
  static const RE2 kId(R"(^GC\((\d{1,15})\) )");
  static const RE2 kComment(
      R"(^(Relocation Stall|Cancelling GC|\w+ progress for|Failed to allocate|Out Of Memory|Degenerated GC upgrading))");
  static const RE2 kStall(R"(Allocation Stall \(.*\) (\d+[.,]\d+)ms)", RE2::Latin1);
  static const RE2 kPhase(R"(^ +([A-Za-z ]+?)(?: \(ms\))?:? +Min:)");
  re2::StringPiece rest(text);
  if (tags == "gc,summary") {
    std::optional<PauseSummary> summary = ReadPauseSummary(time_ns, rest);
    if (!summary) return false;
    queue_.AddSummary(*std::move(summary), history);
    return true;
  }
  if (std::string milliseconds; RE2::FullMatch(text, kStall, &milliseconds)) {
    history.AddStall(time_ns, MillisecondsToNs(milliseconds));
    return true;
  }
  int64_t id = 0;
  if (!RE2::Consume(&rest, kId, &id))
    return ReadTrigger(text, trigger_) || RE2::PartialMatch(text, kComment) || tags != "gc";

  if (collections_.size() >= kOpenCollections && !collections_.contains(id))
    collections_.erase(collections_.begin());
  const auto [at, is_new] = collections_.try_emplace(id);
  Collection& collection = at->second;
  if (is_new) collection = {time_ns, std::exchange(trigger_, ""), {}};
  const std::string message(rest);
  if (tags == "gc,age") return AddAge(message, collection.evacuation);
  if (tags == "gc,plab") return AddCopying(message, collection.evacuation);
  if (tags == "gc,heap") {
    AddHeap(message, collection.evacuation);
  } else if (tags == "gc,phases,task") {
    AddWorkers(message, collection.evacuation);
  } else if (tags == "gc,phases" && message.find("Pause ") == std::string::npos) {
    if (!RE2::PartialMatch(message, kPhase, &phase_)) phase_.clear();
  } else {
    return AddSummary(time_ns, id, message, history) || tags != "gc" ||
           RE2::PartialMatch(message, kComment);
  }
  return true;
}

void GcLog::AddGap(GcHistory& history) {
  queue_.Flush(history);
  *this = GcLog();
  humongous_regions_.reset();
}

bool GcLog::AddSummary(int64_t time_ns, int64_t id, const std::string& text, GcHistory& history) {
  static const RE2 kPause(
      R"((?:([YyOo]): )?Pause ([ -~]{1,160}?) (?:(\d{1,9})M->(\d{1,9})M\(\d+M\) )?(\d+[.,]\d+)ms)");
  static const RE2 kCycle(
      R"(^(?:Garbage|Major|Minor) Collection \(([ -~]{1,60}?)\)(?:$| \d| Aborted))");
  static const RE2 kCycleHeap(R"( (\d{1,9})M(?:\(\d+%\))?->(\d{1,9})M)");
  Collection& collection = collections_[id];
  std::string generation;
  std::string description;
  std::string before;
  std::string after;
  std::string milliseconds;
  if (RE2::FullMatch(text, kPause, &generation, &description, &before, &after, &milliseconds)) {
    v1::GcPause pause;
    pause.set_id(id);
    pause.set_cause(collection.cause);
    NamePause(description, pause, collection.evacuation);
    if (pause.kind().starts_with("Young"))
      *pause.mutable_evacuation() = std::exchange(collection.evacuation, {});
    if (!generation.empty())
      pause.set_kind((generation == "O" || generation == "o" ? "Old " : "Young ") + pause.kind());
    pause.set_duration_ns(MillisecondsToNs(milliseconds));
    // A mixed pause also copies objects that were old already.
    if (pause.kind() == "Young (Mixed)") pause.mutable_evacuation()->clear_promoted_bytes();
    // On JDK 11, Serial's time for a young collection includes a full one that it ends in.
    if (pause.kind() == "Young" && time_ns - pause.duration_ns() < last_full_.since_ns) {
      pause.set_duration_ns(std::max<int64_t>(0, pause.duration_ns() - last_full_.length_ns()));
      before.clear();
    }
    if (pause.kind() == "Full") last_full_ = {time_ns - pause.duration_ns(), time_ns};
    if (!before.empty()) {
      pause.set_heap_before_bytes(std::stoll(before) * kMegabyte);
      pause.set_heap_after_bytes(std::stoll(after) * kMegabyte);
    }
    const bool lacks_summary =
        pause.evacuation().has_to_survivor() && !pause.evacuation().has_tenuring_threshold();
    queue_.AddPause(time_ns, std::move(pause), lacks_summary, history);
    return true;
  }
  const bool is_cycle = RE2::PartialMatch(text, kCycle, &collection.cause);
  const bool is_cleanup = text.starts_with("Concurrent cleanup");
  if ((is_cycle || is_cleanup) && RE2::PartialMatch(text, kCycleHeap, &before, &after)) {
    history.AddCycle(id, {is_cycle ? collection.start_ns : time_ns, time_ns},
                     std::stoll(before) * kMegabyte, std::stoll(after) * kMegabyte);
  }
  if (text == "To-space exhausted") collection.evacuation.set_failures(1);
  return is_cycle || text.starts_with("Concurrent ") || text == "To-space exhausted";
}

void GcLog::AddHeap(const std::string& text, v1::Evacuation& evacuation) {
  static const RE2 kHumongous(R"(^Humongous regions: (\d{1,9})->(\d{1,9}))");
  static const RE2 kOld(R"(^(?:Tenured|ParOldGen): (\d{1,12})K(?:\(\d+K\))?->(\d{1,12})K)");
  int64_t before = 0;
  int64_t after = 0;
  if (RE2::PartialMatch(text, kHumongous, &before, &after)) {
    // A concurrent cycle may have freed some in between, so this is a lower bound.
    if (const auto known = std::exchange(humongous_regions_, after)) {
      evacuation.set_humongous_regions_allocated(std::max<int64_t>(0, before - *known));
    }
  } else if (RE2::PartialMatch(text, kOld, &before, &after) && after >= before) {
    evacuation.set_promoted_bytes((after - before) * 1024);
  }
}

void GcLog::AddWorkers(const std::string& text, v1::Evacuation& evacuation) {
  static const std::map<std::string, const char*> kFields = {
      {"Ext Root Scanning", "root_scan_ns"},
      {"Code Root Scanning", "root_scan_ns"},
      {"Code Root Scan", "root_scan_ns"},
      {"Update RS", "remembered_set_ns"},
      {"Scan RS", "remembered_set_ns"},
      {"Remembered Sets", "remembered_set_ns"},
      {"Log Buffers", "remembered_set_ns"},
      {"Scan Heap Roots", "remembered_set_ns"},
      {"Object Copy", "copy_ns"},
      {"Termination", "termination_ns"},
      {"Termination Attempts", "termination_attempts"}};
  const auto name = kFields.find(std::exchange(phase_, ""));
  if (name == kFields.end()) return;
  const google::protobuf::FieldDescriptor* field =
      v1::GcWorker::descriptor()->FindFieldByName(name->second);
  const google::protobuf::Reflection& reflection = *v1::GcWorker::GetReflection();
  int number = 0;
  for (const std::string& value :
       std::vector<std::string>(absl::StrSplit(text, ' ', absl::SkipEmpty()))) {
    // A worker that took no part has a dash.
    if (++number > kMaxWorkers || value == "-") continue;
    while (evacuation.workers_size() < number) evacuation.add_workers();
    v1::GcWorker* worker = evacuation.mutable_workers(number - 1);
    const int64_t amount =
        field->name().ends_with("_ns") ? MillisecondsToNs(value) : std::llround(Decimal(value));
    reflection.SetInt64(worker, field, reflection.GetInt64(*worker, field) + amount);
  }
}

}  // namespace jvmtap::daemon
