// How values are written for people. Text from a JVM or a user is never trusted.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::render {

// With control characters spelled out, so that the text stays on its line and cannot steer a
// terminal.
std::string Printable(std::string_view text);

// Three significant digits and a unit, such as "1.50 ms" and "64.0 MB". A KB is 1,024 bytes.
std::string Duration(int64_t ns);
std::string Bytes(int64_t bytes);
// Such as "12%" and "0.3%".
std::string Percent(double fraction);
// In local time, such as "2027-01-02 03:12:45.120".
std::string Time(const google::protobuf::Timestamp& time);
int64_t LengthNs(const v1::TimeRange& range);
// Such as "the 5.00 min from 2027-01-02 03:12:45.120".
std::string Span(const v1::TimeRange& range);
// Such as "1,234,567".
std::string Count(int64_t count);

// Such as "java.util.Hashtable.get:378".
std::string FrameText(const v1::Frame& frame);
// Innermost first, with a last line for a stack that is truncated or unknown.
std::vector<std::string> StackLines(const v1::Stack& stack);

// Such as "java.lang.Object@1b6d3586", or without an id the class alone.
std::string LockText(const v1::Lock& lock);
// Such as "worker-1 #31" and "worker-#"; a virtual thread is marked as such.
std::string ThreadText(const v1::Party& party);
std::string PoolText(const v1::Party& party);

}  // namespace jvmtap::render
