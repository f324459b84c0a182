#include "client/render/text.h"

#include <google/protobuf/util/time_util.h>

#include <ctime>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace jvmtap::render {
namespace {

const char* KindMark(const v1::Party& party) {
  if (party.kind() == v1::THREAD_KIND_PINNED) return " (virtual, pinned)";
  return party.kind() == v1::THREAD_KIND_VIRTUAL ? " (virtual)" : "";
}

}  // namespace

absl::TimeZone ZoneAt(absl::Time time) {
  // Abseil's own local zone takes a TZ such as JST-9 for UTC.
  const time_t seconds = absl::ToTimeT(time);
  tm local{};
  localtime_r(&seconds, &local);
  return absl::FixedTimeZone(static_cast<int>(local.tm_gmtoff));
}

std::string Time(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E3S", time, ZoneAt(time));
}

std::string Time(const google::protobuf::Timestamp& time) { return Time(TimeOf(time)); }

absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

int64_t LengthNs(const v1::TimeRange& range) {
  return google::protobuf::util::TimeUtil::DurationToNanoseconds(range.until() - range.since());
}

std::string Span(const v1::TimeRange& range) {
  return absl::StrCat("the ", Duration(LengthNs(range)), " from ", Time(range.since()));
}

std::vector<std::string> StackLines(const v1::Stack& stack) {
  std::vector<std::string> lines;
  for (const v1::Frame& frame : stack.frames()) lines.push_back(FrameText(frame));
  if (stack.truncated()) lines.emplace_back("[truncated]");
  if (lines.empty()) lines.emplace_back("[stack unknown]");
  return lines;
}

std::string LockText(const v1::Lock& lock) {
  const std::string name = lock.class_name().empty() ? "[unknown]" : lock.class_name();
  return lock.id() == 0 ? name : absl::StrCat(name, "@", absl::Hex(lock.id()));
}

std::string ThreadText(const v1::Party& party) {
  if (party.thread_id() == 0) return PoolText(party);
  return absl::StrCat(party.thread_name(), party.thread_name().empty() ? "#" : " #",
                      party.thread_id(), KindMark(party));
}

std::string PoolText(const v1::Party& party) {
  if (party.kind() == v1::THREAD_KIND_UNSPECIFIED) return "[unknown]";
  return absl::StrCat(party.pool().empty() ? "[unnamed]" : party.pool(), KindMark(party));
}

}  // namespace jvmtap::render
