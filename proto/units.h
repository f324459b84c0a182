// How figures and places in the code are written for people, in findings and by the CLI.
#pragma once

#include <cstdint>
#include <string>

#include "jvmtap/v1/memory.pb.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::units {

// Three significant digits and a unit, such as "1.50 ms" and "64.0 MB". A KB is 1,024 bytes.
std::string Duration(int64_t ns);
std::string Bytes(int64_t bytes);
// Such as "12%" and "0.3%".
std::string Percent(double fraction);
// Such as "1,234,567".
std::string Count(int64_t count);

// Such as "java.util.Hashtable.get:378".
std::string FrameText(const v1::Frame& frame);
// Such as "the container's limit".
const char* LimitName(v1::MemoryLimit limit);

}  // namespace jvmtap::units
