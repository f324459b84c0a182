#include "daemon/ingest/java_text.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <map>

namespace jvmtap::daemon {
namespace {

// The ten bits of a UTF-16 surrogate in three bytes at `at`, or -1. `mark` tells high from low.
int SurrogateBits(std::string_view text, size_t at, int mark) {
  if (at + 3 > text.size() || text[at] != '\xed' || (text[at + 1] & 0xf0) != mark) return -1;
  return (text[at + 1] & 0x0f) << 6 | (text[at + 2] & 0x3f);
}

}  // namespace

std::string ToUtf8(std::string_view text) {
  using boost::locale::conv::utf_to_utf;
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  // Modified UTF-8 differs in writing NUL as two bytes and other planes as surrogate pairs.
  std::string standard;
  for (size_t at = 0; at < text.size();) {
    const int high = SurrogateBits(text, at, 0xa0);
    const int low = SurrogateBits(text, at + 3, 0xb0);
    if (high >= 0 && low >= 0) {
      standard += utf_to_utf<char>(std::u32string(1, 0x10000 + (high << 10 | low)));
      at += 6;
    } else if (text.substr(at, 2) == "\xc0\x80") {
      standard += '\0';
      at += 2;
    } else {
      standard += text[at++];
    }
  }
  return utf_to_utf<char>(standard);
}

std::string ClassName(std::string_view signature) {
  static const auto* const kPrimitives = new std::map<std::string_view, std::string_view>{
      {"B", "byte"}, {"C", "char"}, {"D", "double"}, {"F", "float"},
      {"I", "int"},  {"J", "long"}, {"S", "short"},  {"Z", "boolean"}};
  const size_t dimensions = std::min(signature.find_first_not_of('['), signature.size());
  signature.remove_prefix(dimensions);
  if (const auto primitive = kPrimitives->find(signature); primitive != kPrimitives->end()) {
    signature = primitive->second;
  }
  if (signature.starts_with('L')) signature.remove_prefix(1);
  if (signature.ends_with(';')) signature.remove_suffix(1);
  std::string name(signature);
  // The signature of a hidden class has a dot where its name has a slash.
  for (char& c : name) c = c == '/' ? '.' : c == '.' ? '/' : c;
  for (size_t i = 0; i < dimensions; ++i) name += "[]";
  return name;
}

std::string NameOfMain(const std::string& main) {
  const std::string name = main.substr(main.rfind('/') + 1);
  return name.empty() ? "java" : name;
}

}  // namespace jvmtap::daemon
