#include "daemon/memory/report_text.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace jvmtap::daemon {

std::vector<absl::string_view> TrimmedLines(absl::string_view text) {
  std::vector<absl::string_view> lines;
  for (const absl::string_view line :
       absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace()))
    lines.push_back(absl::StripAsciiWhitespace(line));
  return lines;
}

std::optional<int64_t> FigureAfter(absl::string_view text, absl::string_view key) {
  const size_t at = text.find(key);
  if (at == absl::string_view::npos) return std::nullopt;
  text = absl::StripLeadingAsciiWhitespace(text.substr(at + key.size()));
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  const absl::string_view unit = absl::StripPrefix(text.substr(end - text.begin()), " ");
  const int shift = absl::StartsWithIgnoreCase(unit, "K") ? 10
                    : absl::StartsWith(unit, "MB")        ? 20
                    : absl::StartsWith(unit, "GB")        ? 30
                                                          : 0;
  return static_cast<int64_t>(std::min<uint64_t>(number, kLargestSize >> shift) << shift);
}

absl::Status UnexpectedAnswer(absl::string_view text) {
  return absl::DataLossError("the JVM answered \"" + PlainText(text, 120) + "\"");
}

std::string PlainText(absl::string_view text, size_t limit) {
  std::string plain(absl::StripAsciiWhitespace(text).substr(0, limit));
  std::ranges::replace_if(plain, [](char byte) { return !absl::ascii_isprint(byte); }, '?');
  return plain;
}

}  // namespace jvmtap::daemon
