#include "client/render/report.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/render/text.h"
#include "proto/pprof/profiles.h"

namespace jvmtap::render {
namespace {

std::string ToFolded(const Table& table) {
  std::map<std::string, int64_t> weights;
  for (const std::vector<Cell>& row : table.rows) {
    std::vector<std::string> frames = FoldedFrames(row);
    for (std::string& frame : frames) std::ranges::replace(frame = Printable(frame), ';', '_');
    weights[absl::StrJoin(frames, ";")] += std::get<int64_t>(row.front());
  }
  std::string text;
  for (const auto& [stack, weight] : weights) absl::StrAppend(&text, stack, " ", weight, "\n");
  return text;
}

}  // namespace

std::string ToJson(const google::protobuf::Message& reply, bool on_one_line) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = options.always_print_primitive_fields = !on_one_line;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(reply, &json, options);
  if (!status.ok()) throw std::runtime_error("the reply has no JSON form: " + status.ToString());
  // Protobuf leaves some bidirectional controls as they are. Their spelled form is JSON's own.
  return Printable(json, '\n') + (on_one_line ? "\n" : "");
}

std::vector<std::string> FoldedFrames(std::vector<Cell> row) {
  std::vector<std::string> frames;
  for (Cell& cell : row) {
    if (auto* text = std::get_if<std::string>(&cell); text != nullptr && !text->empty())
      frames.push_back(std::move(*text));
  }
  for (Cell& cell : row) {
    if (auto* lines = std::get_if<std::vector<std::string>>(&cell))
      std::move(lines->rbegin(), lines->rend(), std::back_inserter(frames));
  }
  return frames;
}

Output Render(const Report& report, const google::protobuf::Message& reply, Format format) {
  std::string notes;
  for (const std::string& note : report.notes)
    absl::StrAppend(&notes, "note: ", Printable(note), "\n");
  switch (format) {
    case Format::kJson:
      return {ToJson(reply, false), notes};
    case Format::kCsv:
      return {ToCsv(report.table), notes};
    case Format::kFolded:
      return {ToFolded(report.table), notes};
    case Format::kPprof:
      if (const auto* allocations = dynamic_cast<const v1::GetAllocationsResponse*>(&reply))
        return {pprof::HeapProfile(*allocations), notes};
      return {pprof::LockProfile(dynamic_cast<const v1::QueryLocksResponse&>(reply)), notes};
    case Format::kTable:
      break;
  }
  return {absl::StrCat(Printable(report.text, '\n'), report.show_table ? ToText(report.table) : ""),
          notes};
}

}  // namespace jvmtap::render
