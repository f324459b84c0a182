// What the daemon and the CLI call a bundle's file.
#pragma once

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace jvmtap {

// Such as "shop-20270102T031245Z-4ace2a51.jvmtap". Nothing in it means anything to a shell.
inline std::string BundleName(const std::string& jvm_name, const std::string& jvm_id) {
  const auto plain = [](std::string text) {
    std::ranges::replace_if(text, [](char c) { return !absl::ascii_isalnum(c); }, '_');
    return text;
  };
  return absl::StrCat(plain(jvm_name.substr(0, 64)),
                      absl::FormatTime("-%Y%m%dT%H%M%SZ-", absl::Now(), absl::UTCTimeZone()),
                      plain(jvm_id.substr(0, 8)), ".jvmtap");
}

}  // namespace jvmtap
