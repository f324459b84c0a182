#include "daemon/footprint/memory_limit.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <fstream>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {
namespace {

int64_t ResidentBytes() {
  int64_t all_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

int64_t ResidentBytesAfterTrim() {
  malloc_trim(0);
  return ResidentBytes();
}

}  // namespace

MemoryLimit::MemoryLimit(int64_t limit_bytes, std::function<bool()> release)
    : limit_bytes_(limit_bytes), release_(std::move(release)) {
  // Free memory at the top of any further arena cannot be trimmed.
  mallopt(M_ARENA_MAX, 1);
}

int64_t MemoryLimit::Enforce() {
  int64_t resident = ResidentBytes();
  // The rest is for what arrives, and for the queries that are answered, before the next call.
  const int64_t mark = limit_bytes_ / 100 * 85;
  // What queries and bursts have freed would otherwise stay resident.
  if ((limit_bytes_ != 0 && resident > mark) || resident > trimmed_bytes_ + trimmed_bytes_ / 10)
    trimmed_bytes_ = resident = ResidentBytesAfterTrim();
  const bool is_over = limit_bytes_ != 0 && resident > mark;
  if (is_over && !releasing_)
    spdlog::warn("{} MB are resident, which is near --max-memory: giving up detail",
                 resident >> 20);
  releasing_ = is_over;
  while (is_over && resident > mark && release_()) resident = ResidentBytesAfterTrim();

  const bool is_full = is_over && resident > mark;
  if (is_full && fault_.empty()) {
    fault_ = absl::StrCat("--max-memory of ", limit_bytes_ >> 20,
                          " MB is too little for these JVMs, so new agents are turned away");
    spdlog::error("{}", fault_);
  }
  if (!is_full) fault_.clear();
  return resident;
}

}  // namespace jvmtap::daemon
