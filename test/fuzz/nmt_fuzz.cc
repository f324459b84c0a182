// The output of VM.native_memory and GC.class_histogram, from a JVM or from a file that a user
// saved. Figures are in range, line ends do not matter, and nothing differs from itself.
#include "absl/strings/str_replace.h"
#include "daemon/ingest/java_text.h"
#include "daemon/memory/memory_diff.h"
#include "daemon/memory/nmt_detail.h"
#include "daemon/memory/nmt_file.h"
#include "daemon/memory/nmt_summary.h"
#include "daemon/memory/report_text.h"
#include "test/fuzz/examined_daemon.h"

namespace jvmtap::fuzz {
namespace {

void CheckSummary(const v1::MemorySummary& summary) {
  int64_t before = daemon::kLargestSize;
  for (const v1::MemoryCategory& category : summary.categories()) {
    Require(category.committed_bytes() >= 0 && category.committed_bytes() <= before);
    before = category.committed_bytes();
  }
  const v1::MemorySummary change = daemon::SummaryChange(summary, summary);
  for (const v1::MemoryCategory& category : change.categories())
    Require(category.committed_bytes() == 0 && category.reserved_bytes() == 0, category.name());
}

void CheckDetail(const v1::MemoryDetail& detail, v1::DetailOrder order) {
  v1::DetailQuery query;
  query.set_order(order);
  v1::MemoryDetail selected = daemon::SelectDetail(detail, query);
  Require(selected.ParseFromString(selected.SerializeAsString()));
  for (const v1::MemorySite& site : selected.sites()) Require(site.committed_bytes() >= 0);
  for (const v1::MemoryRegion& region : selected.regions())
    Require(region.committed_bytes() >= 0 && region.committed_bytes() <= region.reserved_bytes());
  const v1::MemoryDetail change = daemon::DetailChange(detail, detail, query);
  Require(change.sites().empty() && change.classes().empty());
}

void RunNmt(const std::string& text) {
  const absl::StatusOr<v1::MemorySummary> summary = daemon::ParseNmtSummary(text);
  if (summary.ok()) CheckSummary(*summary);
  v1::Baseline baseline;
  v1::MemoryDetail detail;
  const absl::Status status = daemon::ParseNmtFile(text, baseline, detail);
  Require(status.ok() || absl::StartsWith(status.message(), "cannot import the file: "));
  if (status.ok()) {
    v1::Baseline windows_baseline;
    v1::MemoryDetail windows_detail;
    Require(daemon::ParseNmtFile(absl::StrReplaceAll(text, {{"\n", " \r\n"}}), windows_baseline,
                                 windows_detail)
                .ok() &&
            windows_baseline.SerializeAsString() == baseline.SerializeAsString() &&
            windows_detail.SerializeAsString() == detail.SerializeAsString());
  }
  daemon::ParseClassHistogram(daemon::ToUtf8(text), detail).IgnoreError();
  CheckDetail(detail, static_cast<v1::DetailOrder>(text.size() % v1::DetailOrder_ARRAYSIZE));
  if (!summary.ok() || !OneIn(16, text)) return;

  // In place of the reading in a JVM's second of data.
  static const wire::v1::MemoryFields sound = daemon::ScriptedSecond(1).memory(0);
  ExaminedDaemon daemon;
  daemon.Greet();
  wire::v1::AgentFrame frame;
  *frame.add_memory() = sound;
  daemon.ReceiveSecond(frame);
  frame.mutable_memory(0)->mutable_native_memory()->set_summary(text);
  daemon.ReceiveSecond(frame);
  daemon.Examine();
}

// A real answer in detail is very long, so its middle is left out.
std::string Shortened(std::string text) {
  for (const auto& [from, to] : {std::pair("Virtual memory map:", "Details:"),
                                 std::pair("Details:", "\1"), std::pair("#instances", "\1")}) {
    const size_t start = text.find(from);
    const size_t end = std::min(text.find(to, start), text.size());
    if (start == std::string::npos || end - start < 4096) continue;
    const size_t cut = text.find('\n', start + 1500);
    text.erase(cut, text.find('\n', end - 1500) - cut);
  }
  return text;
}

Inputs NmtSeeds(const Session& session) {
  std::map<uint64_t, std::string> by_token;
  for (const wire::v1::AgentFrame& frame : session) {
    for (const wire::v1::MemoryFields& fields : frame.memory()) {
      if (fields.has_native_memory()) by_token[UINT64_MAX] = fields.native_memory().summary();
      if (fields.has_answer()) by_token[fields.answer().token()] += fields.answer().text();
    }
  }
  Inputs seeds;
  for (const auto& [token, text] : by_token) seeds.push_back(Shortened(text));
  return seeds;
}

const bool kNmt = AddTarget("nmt", {RunNmt, NmtSeeds});

}  // namespace
}  // namespace jvmtap::fuzz
