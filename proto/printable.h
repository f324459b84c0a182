// Makes text from a JVM or a user safe to show.
#pragma once

#include <boost/locale/utf.hpp>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace jvmtap {

// Whether a character moves the cursor, begins an escape sequence or reorders the text around it.
constexpr bool Steers(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
         code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

// With such characters, and bytes that are not UTF-8, spelled out as \x1b or \u202e; but for
// `kept`.
inline std::string Printable(std::string_view text, char kept = ' ') {
  namespace utf = boost::locale::utf;
  std::string shown;
  shown.reserve(text.size());
  for (const char* at = text.begin(); at != text.end();) {
    const char* const first = at;
    const utf::code_point code = utf::utf_traits<char>::decode(at, text.end());
    const bool is_valid = code != utf::illegal && code != utf::incomplete;
    if (is_valid && (!Steers(code) || *first == kept)) {
      shown.append(first, at);
      continue;
    }
    char spelled[8];
    if (is_valid && code >= 0x80) {
      std::snprintf(spelled, sizeof(spelled), "\\u%04x", static_cast<uint16_t>(code));
    } else {
      std::snprintf(spelled, sizeof(spelled), "\\x%02x", static_cast<unsigned char>(*first));
      at = first + 1;
    }
    shown += spelled;
  }
  return shown;
}

}  // namespace jvmtap
