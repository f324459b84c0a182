#include <google/protobuf/util/time_util.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/memory_tables.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

constexpr char kLabelWords[] = "JVM_AND_LABEL";
constexpr size_t kMaxImportBytes = 16 << 20;

template <typename Request>
Request Labelled(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.Values(kLabelWords);
  if (words.empty() || words.size() > 2)
    throw UsageError("give a JVM and a label, or just a label where there is only one JVM");
  Request request;
  if (words.size() == 2) request.set_jvm(words.front());
  request.set_label(words.back());
  return request;
}

v1::DetailQuery DetailQueryOf(const Invocation& invocation) {
  v1::DetailQuery query;
  query.set_limit(
      invocation.Number("--limit", invocation.format == render::Format::kTable ? 20 : 0));
  const std::map<std::string, v1::DetailOrder> orders = {
      {"", v1::DETAIL_ORDER_UNSPECIFIED},
      {"size", v1::DETAIL_ORDER_UNSPECIFIED},
      {"address", v1::DETAIL_ORDER_ADDRESS},
      {"site", v1::DETAIL_ORDER_SITE},
      {"site-and-type", v1::DETAIL_ORDER_SITE_AND_CATEGORY}};
  const auto order = orders.find(invocation.Value("--sort"));
  if (order == orders.end())
    throw UsageError("--sort: '" + invocation.Value("--sort") +
                     "' is none of size, address, site and site-and-type");
  query.set_order(order->second);
  if (!invocation.Has("--threshold")) return query;
  const std::string size = absl::AsciiStrToUpper(invocation.Value("--threshold"));
  const std::map<std::string, int> shifts = {{"", 0},   {"B", 0},   {"K", 10}, {"KB", 10},
                                             {"M", 20}, {"MB", 20}, {"G", 30}, {"GB", 30}};
  uint32_t number = 0;
  const auto [unit, error] = std::from_chars(size.data(), size.data() + size.size(), number);
  const auto shift = shifts.find(std::string(absl::StripAsciiWhitespace(unit)));
  if (error != std::errc() || shift == shifts.end())
    throw UsageError("--threshold: '" + invocation.Value("--threshold") +
                     "' is not a size such as 64KB");
  query.set_threshold_bytes(int64_t{number} << shift->second);
  return query;
}

std::string BaselineOwner(const v1::Jvm& jvm) {
  return jvm.pid() != 0 ? Title(jvm) : render::Printable(jvm.name());
}

std::string MomentOf(const v1::Baseline& baseline) {
  if (baseline.label().empty()) return render::Time(baseline.time());
  return absl::StrCat("'", render::Printable(baseline.label()), "' (",
                      baseline.imported() ? "imported" : render::Time(baseline.time()), ")");
}

render::Table BaselineTable(const std::vector<v1::Baseline>& baselines) {
  render::Table table{{{"label"},
                       {"time"},
                       {"rss", render::Unit::kBytes},
                       {"committed", render::Unit::kBytes},
                       {"holds"}},
                      {}};
  for (const v1::Baseline& baseline : baselines) {
    std::vector<std::string> parts;
    if (baseline.imported()) parts.emplace_back("imported");
    if (baseline.has_sites()) parts.emplace_back("detail");
    if (baseline.has_classes()) parts.emplace_back("classes");
    table.rows.push_back(
        {baseline.label(), render::TimeOf(baseline.time()), "", "", absl::StrJoin(parts, " ")});
    if (baseline.has_resident()) table.rows.back()[2] = baseline.resident().rss_bytes();
    if (baseline.has_summary()) table.rows.back()[3] = baseline.summary().total().committed_bytes();
  }
  return table;
}

template <typename Reply>
absl::Status PrintSaved(const Invocation& invocation, const absl::StatusOr<Reply>& reply) {
  if (!reply.ok()) return reply.status();
  const v1::Baseline& baseline = reply->baseline();
  std::vector<std::string> sizes;
  if (baseline.has_resident())
    sizes.push_back(render::Bytes(baseline.resident().rss_bytes()) + " resident");
  if (baseline.has_summary())
    sizes.push_back(render::Bytes(baseline.summary().total().committed_bytes()) + " committed");
  const auto& notes = baseline.resident().notes();
  invocation.Print({absl::StrCat(BaselineOwner(reply->jvm()), ": saved baseline '",
                                 render::Printable(baseline.label()), "' with ",
                                 absl::StrJoin(sizes, " and "), "\n"),
                    BaselineTable({baseline}),
                    false,
                    {notes.begin(), notes.end()}},
                   *reply, nullptr);
  return absl::OkStatus();
}

absl::Status TakeBaseline(const Invocation& invocation) {
  auto request = Labelled<v1::CreateBaselineRequest>(invocation);
  request.set_detail(invocation.Has("--detail"));
  if (invocation.Has("--no-gc") && !invocation.Has("--classes"))
    throw UsageError("--no-gc goes with --classes");
  if (invocation.Has("--classes"))
    request.set_classes(invocation.Has("--no-gc") ? v1::CLASS_COUNT_ALL : v1::CLASS_COUNT_LIVE);
  return PrintSaved(
      invocation,
      Client(invocation.server, absl::Seconds(135)).Call<v1::CreateBaselineResponse>(request));
}

absl::Status ImportBaseline(const Invocation& invocation) {
  const std::string path = invocation.Value("FILE");
  if (path.empty())
    throw UsageError(
        "give the file with the output of jcmd VM.native_memory, or - for standard input");
  v1::ImportBaselineRequest request;
  request.set_jvm(invocation.Value("JVM"));
  request.set_label(invocation.Has("--label") ? invocation.Value("--label")
                    : path == "-"             ? "stdin"
                                              : std::filesystem::path(path).stem().string());
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      std::fopen(path == "-" ? "/dev/stdin" : path.c_str(), "re"), std::fclose);
  std::string& text = *request.mutable_text();
  text.resize(kMaxImportBytes + 1);
  if (file != nullptr) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (file == nullptr || std::ferror(file.get()) != 0)
    return absl::NotFoundError(absl::StrCat("cannot read ", path, ": ", std::strerror(errno)));
  if (text.size() > kMaxImportBytes)
    return absl::InvalidArgumentError(path + " is larger than 16 MB, which is the limit");
  return PrintSaved(invocation, invocation.Call<v1::ImportBaselineResponse>(request));
}

absl::Status ListBaselines(const Invocation& invocation) {
  v1::ListBaselinesRequest request;
  request.set_jvm(invocation.Value("JVM"));
  request.set_page_size(UINT32_MAX);
  const auto reply = invocation.Call<v1::ListBaselinesResponse>(request);
  if (!reply.ok()) return reply.status();
  const bool any = !reply->baselines().empty();
  invocation.Print({BaselineOwner(reply->jvm()) + (any ? ": baselines\n\n" : " has no baselines\n"),
                    BaselineTable({reply->baselines().begin(), reply->baselines().end()}),
                    any,
                    {}},
                   *reply, nullptr);
  return absl::OkStatus();
}

absl::Status ShowBaseline(const Invocation& invocation) {
  auto request = Labelled<v1::GetBaselineRequest>(invocation);
  *request.mutable_detail() = DetailQueryOf(invocation);
  MemoryTables tables(invocation);
  const auto reply = invocation.Call<v1::GetBaselineResponse>(request);
  if (!reply.ok()) return reply.status();
  const v1::Baseline& baseline = reply->baseline();
  tables.AddText(
      absl::StrCat(BaselineOwner(reply->jvm()), ": baseline ", MomentOf(baseline), "\n"));
  if (baseline.has_resident()) tables.AddResident(baseline.resident(), nullptr);
  if (baseline.has_summary()) tables.AddCategories(baseline.summary(), nullptr);
  tables.AddDetail(reply->detail(), false);
  return tables.Print(*reply, reply->jvm());
}

absl::Status DeleteBaseline(const Invocation& invocation) {
  const auto request = Labelled<v1::DeleteBaselineRequest>(invocation);
  const auto reply = invocation.Call<v1::DeleteBaselineResponse>(request);
  if (!reply.ok()) return reply.status();
  invocation.Print({"deleted baseline '" + render::Printable(request.label()) + "'\n",
                    {{{"deleted"}}, {{request.label()}}},
                    false,
                    {}},
                   *reply, nullptr);
  return absl::OkStatus();
}

// Whether the first word is the JVM. A label of the only JVM takes precedence.
bool StartsWithJvm(const Invocation& invocation, const std::vector<std::string>& words) {
  const bool needs_no_label = invocation.Has("--since") || invocation.Has("--against");
  if (words.empty() || (words.size() == 1 && !needs_no_label)) return false;
  if (words.size() == 3 || invocation.Has("--against")) return true;
  v1::GetBaselineRequest request;
  request.set_label(words.front());
  request.mutable_detail()->set_limit(1);
  return !invocation.Call<v1::GetBaselineResponse>(request).ok();
}

absl::Status DiffBaselines(const Invocation& invocation) {
  std::vector<std::string> words = invocation.Values("LABEL");
  if (invocation.Has("JVM")) words.insert(words.begin(), invocation.Value("JVM"));
  v1::DiffMemoryRequest request;
  *request.mutable_range() = invocation.Range("--since", "--until");
  *request.mutable_detail() = DetailQueryOf(invocation);
  request.set_against_jvm(invocation.Value("--against"));
  if (StartsWithJvm(invocation, words)) {
    request.set_jvm(words.front());
    words.erase(words.begin());
  }
  if (request.range().has_since()) words.insert(words.begin(), "");
  if (words.size() > 2 || (words.empty() && request.against_jvm().empty()))
    throw UsageError(
        "give a baseline or --since to start from, and optionally a baseline to end at");
  words.resize(2);
  request.set_label(words[0]);
  request.set_to_label(words[1]);
  if (request.to_label().empty() && !request.range().has_until()) {
    // So that what has just happened shows. If the JVM is paused or gone, or the caller may only
    // read, the last reading serves.
    v1::RefreshMemoryRequest refresh;
    refresh.set_jvm(request.jvm());
    Client(invocation.server, absl::Seconds(2))
        .Call<v1::RefreshMemoryResponse>(refresh)
        .IgnoreError();
  }
  return PrintMemoryDiff(invocation, request);
}

}  // namespace

absl::Status PrintMemoryDiff(const Invocation& invocation, const v1::DiffMemoryRequest& request) {
  MemoryTables tables(invocation);
  const auto reply = invocation.Call<v1::DiffMemoryResponse>(request);
  if (!reply.ok()) return reply.status();
  const v1::Baseline& before = reply->before();
  const v1::Baseline& after = reply->after();
  tables.AddText(reply->has_against_jvm()
                     ? absl::StrCat(BaselineOwner(reply->jvm()), " at ", MomentOf(after),
                                    ": memory against ", BaselineOwner(reply->against_jvm()),
                                    " at ", MomentOf(before), "\n")
                     : absl::StrCat(BaselineOwner(reply->jvm()), ": memory from ", MomentOf(before),
                                    " to ", MomentOf(after), "\n"));
  if (reply->has_resident_change()) tables.AddResident(after.resident(), &reply->resident_change());
  if (reply->has_summary_change()) tables.AddCategories(after.summary(), &reply->summary_change());
  tables.AddDetail(reply->detail(), true);
  if (!reply->stale().empty())
    tables.AddNote("the figures of native memory tracking are not being renewed: " +
                   reply->stale());
  if (before.has_sites() != after.has_sites())
    tables.AddNote("sites are compared only between two baselines taken with --detail");
  if (before.has_classes() != after.has_classes())
    tables.AddNote("classes are compared only between two baselines taken with --classes");
  return tables.Print(*reply, reply->jvm());
}

std::vector<Command> MemoryBaselineCommands() {
  const Option label{kLabelWords, "",
                     "The JVM, which is optional where there is only one, and the baseline's label",
                     true};
  const Option sort{"--sort", "ORDER", "Sites and regions by size, address, site or site-and-type"};
  const Option threshold{"--threshold", "SIZE",
                         "Leave out smaller sites, regions and classes (default 1KB)"};
  const Option limit{"--limit", "N",
                     "At most so many of each (default 20 in a table; 0 for up to 2,000)"};
  return {
      {"baseline",
       "Save the present figures under a label",
       {label,
        {"--detail", "",
         "With the JVM's sites and regions. It can stall the JVM for 0.5 s or more"},
        {"--classes", "", "With a class histogram. It pauses the JVM for a full collection"},
        {"--no-gc", "", "Count garbage too, in a shorter pause"}},
       "  jvmtap memory baseline shop morning\n  jvmtap memory baseline shop noon --detail "
       "--classes\n",
       TakeBaseline},
      {"list",
       "List a JVM's baselines",
       {JvmArgument()},
       "  jvmtap memory list shop\n",
       ListBaselines},
      {"show",
       "Show a baseline",
       {label, ShowTableOption(), sort, threshold, limit},
       "  jvmtap memory show shop startup\n  jvmtap memory show shop noon --show regions "
       "--sort address\n",
       ShowBaseline},
      {"diff",
       "Show what has changed between baselines, times or JVMs",
       {JvmArgument(),
        {"LABEL", "", "The baseline to start from, and the one to end at; without that, now", true},
        SinceOption(),
        UntilOption(),
        {"--against", "JVM|FILE", "Take the start from another JVM, or from a bundle"},
        ShowTableOption(),
        sort,
        threshold,
        limit},
       "  jvmtap memory diff shop morning\n  jvmtap memory diff shop morning noon\n  jvmtap "
       "memory diff shop --since 1h\n"
       "  jvmtap memory diff shop-new startup startup --against shop-old\n",
       DiffBaselines},
      {"delete",
       "Delete a baseline",
       {label},
       "  jvmtap memory delete shop morning\n",
       DeleteBaseline},
      {"import",
       "Keep saved output of jcmd VM.native_memory as a baseline",
       {{"FILE", "", "A summary or detail report; - for standard input"},
        {"JVM", "", "Whose baseline it becomes; 'imported' holds files that belong to none"},
        {"--label", "LABEL", "Default: the file's name without its extension"}},
       "  jvmtap memory import monday.txt\n  jvmtap memory import friday.txt\n  jvmtap memory "
       "diff monday friday\n",
       ImportBaseline}};
}

}  // namespace jvmtap::cli
