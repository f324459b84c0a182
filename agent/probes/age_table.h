// The survivors' bytes by age, where the JVM publishes them in its perf data. Any thread may read.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace jvmtap::agent {

class AgeTable {
 public:
  // Returns whether the region has them.
  bool Find(std::string_view perf_data);
  // Writes them to the GC log as one line of the log's own form. It neither allocates nor locks.
  void Log(int fd) const;

 private:
  std::array<const char*, 15> words_{};
};

}  // namespace jvmtap::agent
