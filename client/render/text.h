// How values are written for people. Text from a JVM or a user is never trusted.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "jvmtap/v1/threads.pb.h"
#include "proto/printable.h"
#include "proto/units.h"

namespace jvmtap::render {

using jvmtap::Printable;
using units::Bytes;
using units::Count;
using units::Duration;
using units::FrameText;

// The local offset from UTC at that time, by TZ or else the system's setting.
absl::TimeZone ZoneAt(absl::Time time);
using units::Percent;

// In local time, such as "2027-01-02 03:12:45.120".
std::string Time(absl::Time time);
std::string Time(const google::protobuf::Timestamp& time);
absl::Time TimeOf(const google::protobuf::Timestamp& time);
int64_t LengthNs(const v1::TimeRange& range);
// Such as "the 5.00 min from 2027-01-02 03:12:45.120".
std::string Span(const v1::TimeRange& range);
// Innermost first, with a last line for a stack that is truncated or unknown.
std::vector<std::string> StackLines(const v1::Stack& stack);

// Such as "java.lang.Object@1b6d3586", or without an id the class alone.
std::string LockText(const v1::Lock& lock);
// Such as "worker-1 #31" and "worker-#"; a virtual thread is marked as such.
std::string ThreadText(const v1::Party& party);
std::string PoolText(const v1::Party& party);

}  // namespace jvmtap::render
