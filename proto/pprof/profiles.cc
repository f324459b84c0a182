#include "proto/pprof/profiles.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "proto/pprof/profile_writer.h"

namespace jvmtap::pprof {
namespace {

const char* Placeholder(const v1::LockRow& row) {
  if (row.holding() == v1::HOLDING_HAND_OVER) return "[hand-over]";
  if (row.holding() == v1::HOLDING_UNATTRIBUTED) return "[unattributed]";
  return row.folded() ? "[other]" : "[no stack]";
}

v1::Stack StackOf(const v1::Party& party) {
  v1::Stack stack = party.stack();
  if (stack.frames().empty() && party.has_frame()) *stack.add_frames() = party.frame();
  return stack;
}

}  // namespace

std::string LockProfile(const v1::QueryLocksResponse& reply) {
  ProfileWriter profile({{"contentions", "count"}, {"delay", "nanoseconds"}},
                        {"contentions", "count"}, 1);
  if (reply.has_range()) profile.SetRange(reply.range());
  for (const v1::Feature& feature : reply.missing())
    profile.AddComment(absl::StrCat("no ", feature.name(), ": ", feature.unavailable()));
  const auto has_code = [&](const v1::Party& (v1::LockRow::*side)() const) {
    return std::ranges::any_of(reply.rows(), [&](const v1::LockRow& row) {
      return (row.*side)().has_frame() || !(row.*side)().stack().frames().empty();
    });
  };
  const bool of_owners = has_code(&v1::LockRow::owner) || !has_code(&v1::LockRow::waiter);
  int64_t count_left = reply.total().count();
  int64_t ns_left = reply.total().total_ns();
  for (const v1::LockRow& row : reply.rows()) {
    const std::string lock =
        row.lock().id() != 0 ? absl::StrCat(absl::Hex(row.lock().id())) : std::string();
    const std::array<ProfileWriter::Pair, 6> labels = {{
        {"lock_class", row.lock().class_name()},
        {"lock", lock},
        {"waiter_thread", row.waiter().thread_name()},
        {"waiter_pool", row.waiter().pool()},
        {"owner_thread", row.owner().thread_name()},
        {"owner_pool", row.owner().pool()},
    }};
    profile.AddSample(StackOf(of_owners ? row.owner() : row.waiter()), Placeholder(row),
                      {row.count(), row.total_ns()}, labels);
    count_left -= row.count();
    ns_left -= row.total_ns();
  }
  // The rows of further pages.
  if (ns_left > 0)
    profile.AddSample({}, "[other]", {std::max<int64_t>(0, count_left), ns_left}, {});
  return profile.Finish();
}

std::string HeapProfile(const v1::GetAllocationsResponse& reply) {
  ProfileWriter profile({{"alloc_objects", "count"},
                         {"alloc_space", "bytes"},
                         {"inuse_objects", "count"},
                         {"inuse_space", "bytes"}},
                        {"space", "bytes"}, reply.profile().interval_bytes());
  if (reply.profile().has_range()) profile.SetRange(reply.profile().range());
  for (const v1::AllocationSite& site : reply.profile().sites()) {
    const std::array<ProfileWriter::Pair, 1> labels = {{{"class", site.class_name()}}};
    profile.AddSample(
        site.stack(), "[no stack]",
        {site.allocated_count(), site.allocated_bytes(), site.live_count(), site.live_bytes()},
        labels);
  }
  return profile.Finish();
}

}  // namespace jvmtap::pprof
