// The tables that the forms of `jvmtap memory` are made of.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::cli {

class MemoryTables {
 public:
  // Throws UsageError if --show names no table.
  explicit MemoryTables(const Invocation& invocation);

  // `change` is null but in a diff.
  void AddResident(const v1::ResidentMemory& resident, const v1::ResidentMemory* change);
  void AddCategories(const v1::MemorySummary& summary, const v1::MemorySummary* change);
  void AddDetail(const v1::MemoryDetail& detail, bool is_diff);
  // For a terminal, below the table before it.
  void AddText(const std::string& text);
  void AddNote(std::string note) { report_.notes.push_back(std::move(note)); }

  // A terminal gets all tables, and CSV the first, of those that --show allows.
  absl::Status Print(const google::protobuf::Message& reply, const v1::Jvm& jvm);

 private:
  void Add(const std::string& name, const std::string& caption, render::Table table,
           int64_t omitted = 0);

  const Invocation& invocation_;
  const std::string shown_;
  render::Report report_;
};

Option ShowTableOption();

Command MemoryAllocationsCommand();
std::vector<Command> MemoryBaselineCommands();
// Carries out `memory diff` or `memory --against`.
absl::Status PrintMemoryDiff(const Invocation& invocation, const v1::DiffMemoryRequest& request);

}  // namespace jvmtap::cli
