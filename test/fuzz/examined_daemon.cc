#include "test/fuzz/examined_daemon.h"

#include <google/protobuf/text_format.h>
#include <re2/re2.h>
#include <sys/mman.h>

#include "daemon/history/bundle.h"
#include "daemon/metrics/scraper.h"
#include "proto/descriptor.h"
#include "proto/services.h"

namespace jvmtap::fuzz {
namespace {

using google::protobuf::Message;
using Requests = std::vector<std::unique_ptr<Message>>;

// Besides the empty request of every call that reads. The range is in the scripted session.
constexpr std::pair<const char*, const char*> kQueries[] = {
    {"QueryLocks", "group_by: [2, 3, 5] histograms: true page_size: 100000"},
    {"QueryLocks", "group_by: [1, 6, 8, 9] page_size: 100000"},
    {"QueryLocks", "group_by: [4, 10] scope: 1 filter { waiter_thread: 'w*' }"},
    {"QueryLocks", "group_by: 5 scope: 2 page_size: 100000"},
    {"QueryLocks",
     "group_by: 2 range { since { seconds: 1800000002 } } "
     "compared_range { until { seconds: 1800000002 } }"},
    {"GetCounters", "range { since { seconds: 1800000001 } }"},
    {"GetGc", "page_size: 100 range { since { seconds: 1800000001 } }"},
    {"GetSeries",
     "globs: ['jvmtap.gc.*', 'jvmtap.locks.*', 'jvmtap.process.*', '*.time'] points: 3"},
    {"GetAllocations", "kind: 1"},
    {"GetAllocations", "kind: 2"},
    {"GetBaseline", "label: 'startup'"},
    {"DiffMemory", "label: 'startup'"},
    {"DiffMemory", "label: 'named' to_label: 'named' detail {}"},
    {"DiffMemory", "range { since { seconds: 1800000001 } }"},
};

Requests AllQueries() {
  Requests requests;
  for (const google::protobuf::MethodDescriptor* method : ApiMethods()) {
    // ListDiagnoses only repeats Diagnose, which is the slowest of all.
    if (!IsRead(*method) || method->server_streaming() || method->name() == "ListDiagnoses")
      continue;
    requests.push_back(NewMessage(method->input_type()));
    for (const auto& [name, text] : kQueries) {
      if (method->name() != name) continue;
      requests.push_back(NewMessage(method->input_type()));
      Require(google::protobuf::TextFormat::ParseFromString(text, requests.back().get()), text);
    }
  }
  return requests;
}

void CheckDurations(const v1::Durations& durations) {
  Require(durations.count() >= 0 && durations.total_ns() >= 0 && durations.p50_ns() >= 0 &&
          durations.p50_ns() <= durations.p99_ns() && durations.p99_ns() <= durations.max_ns());
}

void CheckFigures(const Message& reply) {
  if (const auto* locks = dynamic_cast<const v1::QueryLocksResponse*>(&reply)) {
    int64_t total_ns = 0;
    for (const v1::LockRow& row : locks->rows()) {
      Require(row.count() >= 0 && row.total_ns() >= 0 && row.p50_ns() <= row.max_ns());
      total_ns += row.total_ns();
    }
    Require(locks->rows().empty() || !locks->next_page_token().empty() ||
            total_ns == locks->total().total_ns());
  } else if (const auto* gc = dynamic_cast<const v1::GetGcResponse*>(&reply)) {
    int64_t count = 0;
    for (const v1::GcPauseGroup& group : gc->groups()) {
      CheckDurations(group.durations());
      count += group.durations().count();
    }
    CheckDurations(gc->total());
    Require(count == gc->total().count() && gc->allocated_bytes_per_second() >= 0);
  } else if (const auto* memory = dynamic_cast<const v1::GetMemoryResponse*>(&reply)) {
    int64_t bytes = 0;
    for (const v1::ResidentRow& row : memory->resident().rows()) bytes += row.resident_bytes();
    Require(bytes == memory->resident().rss_bytes());
  }
}

void CheckScrape(const daemon::Calls& calls) {
  // Comments, and samples whose label values have nothing unescaped. RE2 also requires UTF-8.
  static const RE2 kExposition(
      R"((?:(?:# [^\n]*|\w+(?:\{(?:\w+="(?:[^"\\\n]|\\["\\n])*",?)*\})? [-+.\w]+)\n)*)");
  const absl::StatusOr<std::string> text = daemon::Scraper(calls, {}).Scrape({}, 0);
  Require(!text.ok() || RE2::FullMatch(*text, kExposition), text.value_or(""));
}

}  // namespace

bool ExaminedDaemon::Receive(const std::string& frame) {
  if (!stream_) stream_.emplace(registry, [](const wire::v1::DaemonFrame&) {}, true);
  wire::v1::AgentFrame heading;
  heading.set_instance_id(std::string(16, 'a'));
  heading.set_sequence(++frames_);
  const absl::Status status = stream_->Consume(heading.SerializeAsString() + frame);
  Require(status.ok() || (!status.message().empty() && !absl::IsDataLoss(status)),
          status.ToString());
  if (!status.ok()) stream_.reset();
  return status.ok();
}

void ExaminedDaemon::Greet() {
  static const std::string hello = daemon::ScriptedHello().SerializeAsString();
  Require(Receive(hello));
}

void ExaminedDaemon::ReceiveSecond(wire::v1::AgentFrame frame) {
  now_ns += daemon::kSecondNs;
  frame.set_monotonic_ns(daemon::kStartNs + now_ns);
  frame.set_wall_ns(daemon::kWallStartSeconds * daemon::kSecondNs + now_ns);
  frame.mutable_open_waits();
  Require(Receive(frame.SerializeAsString()));
}

void ExaminedDaemon::Examine() const {
  static const Requests requests = AllQueries();
  if (registry.List().empty()) return;
  const std::shared_ptr<daemon::Jvm> jvm = registry.List().front();
  const bool is_from_agent = !jvm->is_restored();
  for (const std::unique_ptr<Message>& request : requests) {
    // It would wait for the agent to say what is enabled.
    if (request->GetDescriptor() == v1::ListEventKindsRequest::descriptor() &&
        !jvm->event_hub.has_state())
      continue;
    const auto reply = NewMessage(MethodTaking(request->GetDescriptor())->output_type());
    const absl::Status status = calls.Call(*request, *reply);
    if (!status.ok()) {
      Require(!status.message().empty() && !(is_from_agent && absl::IsDataLoss(status)),
              status.ToString());
      continue;
    }
    // A client refuses a whole reply for one string that is not UTF-8.
    Require(reply->ParseFromString(reply->SerializeAsString()), reply->GetTypeName());
    if (is_from_agent) CheckFigures(*reply);
  }
  CheckScrape(calls);
}

void ExaminedDaemon::Save() {
  const std::string before = Totals();
  history->Tick();
  Require(history->fault().empty(), history->fault());
  const std::string after = Totals();
  Require(after == before, before + " became " + after);
}

absl::StatusOr<std::string> ExaminedDaemon::Export() {
  return history->Bundle(registry.List().front(), {INT64_MIN, INT64_MAX}, daemon::kMaxBundleBytes);
}

std::string ExaminedDaemon::Totals() const {
  const auto locks = calls.Call<v1::QueryLocksResponse>(v1::QueryLocksRequest())
                         .value_or(v1::QueryLocksResponse());
  const auto gc = calls.Call<v1::GetGcResponse>(v1::GetGcRequest()).value_or(v1::GetGcResponse());
  return absl::StrCat(locks.total().total_ns(), " ns of waits and ", gc.total().count(),
                      " pauses of ", gc.total().total_ns(), " ns");
}

absl::Status OpenBundleOf(const std::string& bytes, daemon::Registry& registry) {
  const Descriptor file(memfd_create("bundle", MFD_CLOEXEC));
  Require(write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return daemon::OpenBundle(absl::StrCat("/proc/self/fd/", file.get()), 1, registry);
}

}  // namespace jvmtap::fuzz
