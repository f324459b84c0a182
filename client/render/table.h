// Rows and columns that can be written for a terminal or as CSV.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "jvmtap/v1/jvm.pb.h"

namespace jvmtap::render {

// What a column's numbers are. A terminal gets them scaled; CSV gets them whole, with the unit in
// the column's name.
enum class Unit : uint8_t { kText, kNumber, kCount, kNanoseconds, kBytes, kBytesChange, kStack };

struct Column {
  // Lower case, with underscores.
  std::string name;
  Unit unit = Unit::kText;
};

// A stack is its lines, innermost first. A time is local for a terminal, and in CSV it is RFC 3339
// in UTC.
using Cell = std::variant<std::string, int64_t, double, std::vector<std::string>, absl::Time>;

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  // For a terminal: how many lines of a stack to show under its row.
  size_t stack_lines = SIZE_MAX;
};

// Total, count, p50, p99 and max.
std::vector<Column> DurationColumns();
std::vector<Cell> DurationCells(const v1::Durations& durations);

std::string ToText(const Table& table);
// RFC 4180, with text that a spreadsheet would take for a formula made harmless.
std::string ToCsv(const Table& table);

// Up to `limit` lines of a stack, indented, and then how many more there are. With a limit, the
// inner frames of parking are left out.
std::string StackText(std::span<const std::string> lines, size_t limit, size_t indent);

}  // namespace jvmtap::render
