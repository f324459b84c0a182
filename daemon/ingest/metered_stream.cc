#include "daemon/ingest/metered_stream.h"

#include <algorithm>
#include <ctime>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "daemon/ingest/frame_weight.h"

namespace jvmtap::daemon {
namespace {

// Above what an agent with the default memory setting can have in use.
constexpr size_t kLeastDefinedBytes = 12 << 20;
// The decoder keeps what it has allocated, so it is made to let go after this much.
constexpr size_t kReleaseAfterBytes = 1 << 20;

int64_t ReadClockNs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return absl::ToInt64Nanoseconds(absl::DurationFromTimespec(time));
}

// Names outlive their definitions in the history, which copies them several times as it saves and
// merges some seconds' worth. So a twelfth of the memory may come at once, and then a 120th a
// second.
Pace PaceOfDefinitions(int64_t max_memory_bytes) {
  if (max_memory_bytes == 0) return {1, {}};
  const int64_t kilobytes = max_memory_bytes >> 10;
  return {kilobytes / 12, Pace::Clock::duration(std::chrono::seconds(120)) / kilobytes};
}

}  // namespace

MeteredStream::MeteredStream(Registry& registry, AgentLink link, bool mask_secrets,
                             int64_t max_memory_bytes)
    : stream_(registry, std::move(link), mask_secrets),
      max_defined_bytes_(max_memory_bytes == 0
                             ? SIZE_MAX
                             : std::max<size_t>(kLeastDefinedBytes, max_memory_bytes / 16)),
      defining_(PaceOfDefinitions(max_memory_bytes)) {}

MeteredStream::Outcome MeteredStream::Consume(std::string_view frame) {
  const int64_t wall_ns = ReadClockNs(CLOCK_MONOTONIC);
  const int64_t cpu_ns = ReadClockNs(CLOCK_THREAD_CPUTIME_ID);
  const FrameWeight weight = WeighFrame(frame, kMaxDecodedBytes);
  const std::chrono::nanoseconds pause =
      defining_.Take(Pace::Clock::now(), static_cast<int64_t>(weight.defining_bytes >> 10));
  return {ConsumeWithinLimits(frame, weight.bytes), ReadClockNs(CLOCK_MONOTONIC) - wall_ns,
          ReadClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_ns, pause.count()};
}

absl::Status MeteredStream::ConsumeWithinLimits(std::string_view frame, size_t decoded_bytes) {
  if (decoded_bytes > kMaxDecodedBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a frame would take over ", kMaxDecodedBytes >> 20, " MB once decoded"));
  }
  if (absl::Status status = stream_.Consume(frame); !status.ok()) return status;
  decoded_since_release_ += decoded_bytes;
  if (decoded_since_release_ > kReleaseAfterBytes) {
    stream_.ReleaseFrame();
    decoded_since_release_ = 0;
  }
  if (stream_.defined_bytes() <= max_defined_bytes_) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("its names and stacks take over ", max_defined_bytes_ >> 20,
                   " MB: raise --max-memory, or lower the agent's memory="));
}

}  // namespace jvmtap::daemon
