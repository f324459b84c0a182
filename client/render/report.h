// A command's answer, and the one place where it becomes output.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>
#include <vector>

#include "client/render/table.h"

namespace jvmtap::render {

enum class Format : uint8_t { kTable, kJson, kCsv, kFolded, kPprof };

struct Report {
  // For a terminal, above the table. Text from a JVM must have passed through Printable.
  std::string text;
  Table table;
  // False if `text` already says what the table does.
  bool show_table = true;
  // What qualifies the answer, such as lost events. It goes to standard error.
  std::vector<std::string> notes;
};

struct Output {
  std::string out;
  std::string err;
};

std::string ToJson(const google::protobuf::Message& reply, bool on_one_line);

// A row's stack columns under its text columns, outermost first.
std::vector<std::string> FoldedFrames(std::vector<Cell> row);

// JSON is the mapping of `reply`. Folded stacks are weighted by the first column. For pprof,
// `reply` must be of QueryLocks or GetAllocations.
Output Render(const Report& report, const google::protobuf::Message& reply, Format format);

}  // namespace jvmtap::render
