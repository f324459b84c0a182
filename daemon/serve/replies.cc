#include "daemon/serve/replies.h"

#include <fnmatch.h>
#include <google/protobuf/util/time_util.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace jvmtap::daemon {

using google::protobuf::util::TimeUtil;

bool MatchesAny(const google::protobuf::RepeatedPtrField<std::string>& globs,
                const std::string& name) {
  return std::ranges::any_of(
      globs, [&](const std::string& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
}

v1::Feature DescribeFeature(const Jvm& jvm, wire::v1::Feature feature) {
  v1::Feature described;
  described.set_name(
      absl::AsciiStrToLower(absl::StripPrefix(wire::v1::Feature_Name(feature), "FEATURE_")));
  described.set_unavailable(jvm.Unavailable(feature));
  return described;
}

void AddMissing(const Jvm& jvm, std::initializer_list<wire::v1::Feature> features,
                google::protobuf::RepeatedPtrField<v1::Feature>& missing) {
  for (const wire::v1::Feature feature : features) {
    if (!jvm.Unavailable(feature).empty()) *missing.Add() = DescribeFeature(jvm, feature);
  }
}

absl::Status NoData(const Jvm& jvm, const char* what, wire::v1::Feature feature,
                    const absl::Status& status) {
  const std::string reason = jvm.Unavailable(feature);
  return absl::FailedPreconditionError(absl::StrCat("no ", what, " for ", jvm.identity().name(),
                                                    ": ",
                                                    reason.empty() ? status.message() : reason));
}

absl::StatusOr<Interval> ToInterval(const Jvm& jvm, const v1::TimeRange& range) {
  const auto convert = [&](const google::protobuf::Timestamp& time) {
    const int64_t seconds = std::clamp<int64_t>(time.seconds(), 0, INT64_MAX / 2 / kSecondNs);
    return jvm.FromWallNs(seconds * kSecondNs + time.nanos());
  };
  const Interval interval{range.has_since() ? convert(range.since()) : INT64_MIN,
                          range.has_until() ? convert(range.until()) : INT64_MAX};
  if (interval.since_ns > interval.until_ns) {
    return absl::InvalidArgumentError("the time range ends before it begins");
  }
  return interval;
}

Interval WithPauses(const Jvm& jvm, Interval interval) {
  return {std::max(interval.since_ns, jvm.pauses_since_ns),
          jvm.pauses_until_ns != 0 ? std::min(interval.until_ns, jvm.pauses_until_ns)
                                   : interval.until_ns};
}

v1::TimeRange ToRange(const Jvm& jvm, Interval interval) {
  v1::TimeRange range;
  *range.mutable_since() = TimeUtil::NanosecondsToTimestamp(jvm.ToWallNs(interval.since_ns));
  *range.mutable_until() = TimeUtil::NanosecondsToTimestamp(jvm.ToWallNs(interval.until_ns));
  return range;
}

}  // namespace jvmtap::daemon
