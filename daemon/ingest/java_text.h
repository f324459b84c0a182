// Turns the JVM's spellings into what people read.
#pragma once

#include <string>
#include <string_view>

namespace jvmtap::daemon {

// Valid UTF-8 from modified UTF-8 that may be cut or damaged. What cannot be decoded is left out.
std::string ToUtf8(std::string_view text);

// "java.util.Map$Entry[]" from "[Ljava/util/Map$Entry;".
std::string ClassName(std::string_view signature);

// What to call a JVM that runs this main class or jar.
std::string NameOfMain(const std::string& main);

}  // namespace jvmtap::daemon
