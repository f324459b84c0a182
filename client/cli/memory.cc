#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/cli/memory_tables.h"
#include "client/render/text.h"
#include "proto/units.h"

namespace jvmtap::cli {
namespace {

std::string MemoryDuration(const google::protobuf::Duration& time) {
  return render::Duration(google::protobuf::util::TimeUtil::DurationToNanoseconds(time));
}

std::string MemoryRate(double bytes_per_second) {
  return bytes_per_second >= 1 << 20 ? render::Bytes(std::llround(bytes_per_second)) + "/s"
         : bytes_per_second * 60 >= 1 << 20
             ? render::Bytes(std::llround(bytes_per_second * 60)) + "/min"
             : render::Bytes(std::llround(bytes_per_second * 3600)) + "/h";
}

std::string MemoryOutlook(const v1::GetMemoryResponse& memory) {
  const v1::ResidentMemory& resident = memory.resident();
  std::string text = "Peak RSS: " + render::Bytes(resident.peak_rss_bytes());
  absl::StrAppend(
      &text,
      resident.swap_bytes() != 0 ? "; swapped out: " + render::Bytes(resident.swap_bytes()) : "",
      "\n");
  if (resident.has_malloc_time()) {
    using google::protobuf::util::TimeUtil;
    const int64_t age_ns =
        TimeUtil::DurationToNanoseconds(resident.time() - resident.malloc_time());
    if (age_ns > 2'000'000'000)
      absl::StrAppend(&text, "What libraries have freed in the last ", render::Duration(age_ns),
                      " still counts as in use; --refresh settles that\n");
  }
  if (memory.has_container()) {
    const v1::ContainerMemory& container = memory.container();
    absl::StrAppend(&text, "Container: ", render::Bytes(container.used_bytes()), " used",
                    container.has_limit_bytes() ? " of " + render::Bytes(container.limit_bytes())
                                                : " with no limit",
                    ", of which ", render::Bytes(container.page_cache_bytes()), " is page cache\n");
  }
  for (const v1::MemoryGrowth& growth : memory.growth()) {
    absl::StrAppend(&text, "GROWING: ", render::Printable(growth.name()),
                    growth.use() == v1::MEMORY_USE_JAVA_HEAP ? " after collections" : "", ", by ",
                    MemoryRate(growth.bytes_per_second()), " (",
                    render::Bytes(growth.grown_bytes()), " in ",
                    render::Duration(render::LengthNs(growth.range())), ")",
                    growth.may_be_garbage()
                        ? "; it may be garbage, as the old generation has not been collected since"
                        : "",
                    "\n");
  }
  if (memory.growth().empty()) {
    text += render::LengthNs(memory.range()) < 15'000'000'000
                ? "Growth takes 15 s of data to tell\n"
                : "No steady growth in " + render::Span(memory.range()) + "\n";
  }
  if (memory.has_time_left()) {
    absl::StrAppend(&text, "At that rate ", units::LimitName(memory.limit()), " is reached in ",
                    MemoryDuration(memory.time_left()), "\n");
  }
  return text;
}

void AddMemoryAdvice(const v1::GetMemoryResponse& memory, MemoryTables& tables) {
  if (!memory.stale().empty())
    tables.AddNote("the figures of native memory tracking are not being renewed: " +
                   memory.stale());
  if (!memory.has_summary())
    tables.AddNote("no native memory tracking, which tells the JVM's malloc from libraries': " +
                   memory.no_summary());
  if (HasEnded(memory.jvm())) return;
  for (const v1::MemoryGrowth& growth : memory.growth()) {
    const bool is_heap =
        growth.use() == v1::MEMORY_USE_JAVA_HEAP || growth.use() == v1::MEMORY_USE_DIRECT_BUFFERS;
    if (is_heap || growth.use() == v1::MEMORY_USE_NATIVE_MALLOC ||
        growth.use() == v1::MEMORY_USE_MALLOC) {
      tables.AddNote(absl::StrCat("to see who allocates it: jvmtap memory allocations ",
                                  memory.jvm().id().substr(0, 8), is_heap ? "" : " --native",
                                  " --for 30s"));
    }
  }
}

absl::Status ShowMemory(const Invocation& invocation) {
  v1::GetMemoryRequest request;
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_range() = invocation.Range("--since", "--until");
  MemoryTables tables(invocation);
  if (invocation.Has("--refresh")) {
    v1::RefreshMemoryRequest refresh;
    refresh.set_jvm(request.jvm());
    if (const auto done = invocation.Call<v1::RefreshMemoryResponse>(refresh); !done.ok())
      return done.status();
  }
  if (invocation.Has("--against")) {
    v1::DiffMemoryRequest diff;
    diff.set_jvm(request.jvm());
    diff.set_against_jvm(invocation.Value("--against"));
    *diff.mutable_range() = request.range();
    return PrintMemoryDiff(invocation, diff);
  }
  const auto reply = invocation.Call<v1::GetMemoryResponse>(request);
  if (!reply.ok()) return reply.status();
  tables.AddText(
      absl::StrCat(Title(reply->jvm()), ": memory, read ", MemoryDuration(reply->age()), " ago\n"));
  if (reply->has_resident()) {
    tables.AddResident(reply->resident(), nullptr);
    if (invocation.Value("--show") != "categories") tables.AddText(MemoryOutlook(*reply));
  }
  if (reply->has_summary()) tables.AddCategories(reply->summary(), nullptr);
  AddMemoryAdvice(*reply, tables);
  return tables.Print(*reply, reply->jvm());
}

}  // namespace

Command MemoryCommand() {
  std::vector<Command> subcommands = MemoryBaselineCommands();
  subcommands.push_back(MemoryAllocationsCommand());
  return {"memory",
          "Show where the JVM's memory went, and what is growing",
          {JvmArgument(),
           SinceOption(),
           UntilOption(),
           ShowTableOption(),
           {"--against", "JVM|FILE", "Show the difference from another JVM, or from a bundle"},
           {"--refresh", "", "Have the agent take all readings first, which briefly locks malloc"}},
          "  jvmtap memory shop\n  jvmtap memory shop --against shop-old\n  jvmtap memory diff "
          "shop --since 1h\n"
          "  jvmtap memory baseline shop morning\n  jvmtap memory diff shop morning\n  jvmtap "
          "memory allocations shop --for 30s\n",
          ShowMemory,
          subcommands};
}

}  // namespace jvmtap::cli
