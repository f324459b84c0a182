#include "client/render/table.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/render/text.h"

namespace jvmtap::render {
namespace {

using Lines = std::vector<std::string>;

std::string Heading(const Column& column) {
  return absl::AsciiStrToUpper(absl::StrReplaceAll(column.name, {{"_", " "}}));
}

std::string Shown(const Cell& cell, Unit unit) {
  if (const auto* text = std::get_if<std::string>(&cell)) return Printable(*text);
  if (const auto* time = std::get_if<absl::Time>(&cell)) return Time(*time);
  if (const auto* fraction = std::get_if<double>(&cell)) return absl::StrFormat("%.2f", *fraction);
  const int64_t number = std::get<int64_t>(cell);
  switch (unit) {
    case Unit::kCount:
      return Count(number);
    case Unit::kNanoseconds:
      return Duration(number);
    case Unit::kBytes:
      return Bytes(number);
    case Unit::kBytesChange:
      return (number > 0 ? "+" : "") + Bytes(number);
    default:
      return std::to_string(number);
  }
}

size_t Width(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

bool IsParking(const std::string& frame) {
  constexpr std::array kPrefixes = {"java.util.concurrent.locks.",
                                    "jdk.internal.misc.Unsafe.",
                                    "sun.misc.Unsafe.",
                                    "java.lang.VirtualThread.",
                                    "java.lang.System$",
                                    "jdk.internal.misc.VirtualThreads.",
                                    "jdk.internal.vm.Continuation."};
  return std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return frame.starts_with(prefix); });
}

std::string CsvName(const Column& column) {
  if (column.unit == Unit::kNanoseconds) return column.name + "_ns";
  return column.unit == Unit::kBytes || column.unit == Unit::kBytesChange ? column.name + "_bytes"
                                                                          : column.name;
}

// Spreadsheets in many locales split at semicolons, even within what are quotes to others.
std::string Disarmed(const std::string& text) {
  std::vector<std::string> parts = absl::StrSplit(text, ';');
  for (std::string& part : parts) {
    const size_t first = part.find_first_not_of(" \"");
    if (first != std::string::npos && first == part.find_first_of("=+-@")) part.insert(0, "'");
  }
  return absl::StrJoin(parts, ";");
}

std::string CsvField(const Cell& cell) {
  if (const auto* number = std::get_if<int64_t>(&cell)) return std::to_string(*number);
  if (const auto* fraction = std::get_if<double>(&cell)) return absl::StrCat(*fraction);
  if (const auto* time = std::get_if<absl::Time>(&cell))
    return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", *time, absl::UTCTimeZone());
  const auto* lines = std::get_if<Lines>(&cell);
  std::string text = Disarmed(
      Printable(lines != nullptr ? absl::StrJoin(*lines, " < ") : std::get<std::string>(cell)));
  if (text.find_first_of("\",;") == std::string::npos) return text;
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

}  // namespace

std::string StackText(std::span<const std::string> lines, size_t limit, size_t indent) {
  // Of the frames that only park a thread, the outermost says enough.
  while (limit != SIZE_MAX && lines.size() > 1 && IsParking(lines[0]) && IsParking(lines[1]))
    lines = lines.subspan(1);
  const std::string margin(indent, ' ');
  // A line that says "1 more" might as well be that one.
  const size_t shown = lines.size() - 1 <= limit ? lines.size() : std::min(limit, lines.size());
  std::string text;
  for (size_t i = 0; i < shown; ++i) absl::StrAppend(&text, margin, Printable(lines[i]), "\n");
  if (shown < lines.size()) absl::StrAppend(&text, margin, "... ", lines.size() - shown, " more\n");
  return text;
}

std::vector<Column> DurationColumns() {
  return {{"total", Unit::kNanoseconds},
          {"count", Unit::kCount},
          {"p50", Unit::kNanoseconds},
          {"p99", Unit::kNanoseconds},
          {"max", Unit::kNanoseconds}};
}

std::vector<Cell> DurationCells(const v1::Durations& durations) {
  return {durations.total_ns(), durations.count(), durations.p50_ns(), durations.p99_ns(),
          durations.max_ns()};
}

std::string ToText(const Table& table) {
  const size_t count = table.columns.size();
  std::vector<Lines> grid(table.rows.size() + 1, Lines(count));
  std::vector<size_t> widths(count);
  for (size_t column = 0; column < count; ++column) {
    if (table.columns[column].unit == Unit::kStack) continue;
    for (size_t row = 0; row < grid.size(); ++row) {
      grid[row][column] = row == 0 ? Heading(table.columns[column])
                                   : Shown(table.rows[row - 1][column], table.columns[column].unit);
      widths[column] = std::max(widths[column], Width(grid[row][column]));
    }
  }
  std::string text;
  for (size_t row = 0; row < grid.size(); ++row) {
    std::string line;
    std::string stacks;
    for (size_t column = 0; column < count; ++column) {
      const Column& about = table.columns[column];
      const std::string padding(widths[column] - Width(grid[row][column]), ' ');
      if (about.unit == Unit::kText) {
        absl::StrAppend(&line, grid[row][column], padding, "  ");
      } else if (about.unit != Unit::kStack) {
        absl::StrAppend(&line, padding, grid[row][column], "  ");
      } else if (row > 0) {
        absl::StrAppend(
            &stacks, "    ", absl::AsciiStrToLower(Heading(about)), ":\n",
            StackText(std::get<Lines>(table.rows[row - 1][column]), table.stack_lines, 6));
      }
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n", stacks);
  }
  return text;
}

std::string ToCsv(const Table& table) {
  const auto line = [](const auto& items, auto field) {
    return absl::StrJoin(items, ",",
                         [&](std::string* out, const auto& item) { *out += field(item); }) +
           "\n";
  };
  std::string text = line(table.columns, CsvName);
  for (const std::vector<Cell>& row : table.rows) text += line(row, CsvField);
  return text;
}

}  // namespace jvmtap::render
