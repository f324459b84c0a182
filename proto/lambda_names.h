// Class names that are the same in every run of a program.
#pragma once

#include <string>
#include <string_view>

namespace jvmtap {

// What follows "$$Lambda" is a counter and an address, which differ from one JVM to the next.
inline std::string WithoutLambdaSuffix(const std::string& class_name) {
  constexpr std::string_view kLambda = "$$Lambda";
  const size_t at = class_name.find(kLambda);
  return at == std::string::npos ? class_name : class_name.substr(0, at + kLambda.size());
}

}  // namespace jvmtap
