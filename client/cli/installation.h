// Finds and starts the other parts of the installation that this program belongs to.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace jvmtap::cli {

// `relative` is such as "bin/jvmtapd".
inline absl::StatusOr<std::string> Installed(const char* relative) {
  const std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
  if (std::filesystem::exists(path)) return path.string();
  return absl::NotFoundError(
      absl::StrCat(path.string(), " is missing: install jvmtap with ./dev install PREFIX"));
}

// For exec.
inline std::vector<char*> Argv(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

}  // namespace jvmtap::cli
