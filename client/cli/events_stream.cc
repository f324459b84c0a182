#include "client/cli/events_stream.h"

#include <google/protobuf/util/time_util.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

volatile std::sig_atomic_t stream_interrupted = 0;

std::string EventThread(const v1::Event& event) {
  return event.has_thread() ? render::ThreadText(event.thread()) : "";
}

std::string EventSubject(const v1::Event& event) {
  return event.has_lock() ? render::LockText(event.lock()) : event.subject();
}

std::string EventPlace(const v1::Event& event) {
  return event.thread().has_frame() ? render::FrameText(event.thread().frame()) : "";
}

std::string EventLines(const v1::Event& event) {
  std::string line = absl::StrFormat("%s  %-12s", render::Time(event.time()), event.kind());
  const auto add = [&](const char* before, const std::string& text, const char* after = "") {
    if (!text.empty()) absl::StrAppend(&line, "  ", before, text, after);
  };
  add("",
      event.has_duration_ns() ? absl::StrFormat("%8s", render::Duration(event.duration_ns())) : "");
  add("[", EventThread(event), "]");
  add("", EventSubject(event));
  add("", event.code_bytes() != 0 ? render::Bytes(event.code_bytes()) : "");
  add("at ", EventPlace(event));
  return render::Printable(line) + "\n" +
         (event.thread().has_stack()
              ? render::StackText(render::StackLines(event.thread().stack()), SIZE_MAX, 4)
              : "");
}

// The first reply, which has no events, gives the header.
std::string EventCsv(const v1::SubscribeResponse& reply) {
  using render::Unit;
  render::Table table{{{"time"},
                       {"kind"},
                       {"duration", Unit::kNanoseconds},
                       {"thread"},
                       {"subject"},
                       {"frame"},
                       {"stack", Unit::kStack}},
                      {}};
  const size_t header_bytes = reply.has_jvm() ? 0 : render::ToCsv(table).size();
  for (const v1::Event& event : reply.events()) {
    table.rows.push_back({render::TimeOf(event.time()), event.kind(),
                          event.has_duration_ns() ? render::Cell(event.duration_ns()) : "",
                          EventThread(event), EventSubject(event), EventPlace(event),
                          event.thread().has_stack() ? render::StackLines(event.thread().stack())
                                                     : std::vector<std::string>()});
  }
  return render::ToCsv(table).substr(header_bytes);
}

void PrintEvents(const v1::SubscribeResponse& reply, render::Format format) {
  std::string text;
  if (format == render::Format::kJson) {
    text = render::ToJson(reply, true);
  } else if (format == render::Format::kCsv) {
    text = EventCsv(reply);
  } else {
    for (const v1::Event& event : reply.events()) text += EventLines(event);
  }
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void PrintStreamNotes(const v1::SubscribeResponse& reply) {
  if (reply.has_jvm()) std::fprintf(stderr, "subscribed to %s\n", Title(reply.jvm()).c_str());
  const auto note = [](int64_t count, const char* why) {
    if (count != 0)
      std::fprintf(stderr, "note: gap of %s events: %s\n", render::Count(count).c_str(), why);
  };
  note(reply.missed_by_reader(), "they came faster than they were read; try --one-in");
  note(reply.missed_by_agent(),
       "the agent had no room for them, whether or not they fit the filters");
}

}  // namespace

std::string CallerName() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  const char* user = std::getenv("USER");
  std::string name = absl::StrCat(
      user != nullptr ? std::string(user).substr(0, 32) : absl::StrCat("uid ", getuid()), "@",
      host.data(), ", pid ", getpid());
  std::ranges::replace_if(name, [](unsigned char c) { return c > '~'; }, '?');
  return name;
}

google::protobuf::Duration DurationOf(const Invocation& invocation, const std::string& option) {
  absl::Duration duration;
  if (!absl::ParseDuration(invocation.Value(option), &duration) ||
      duration < absl::ZeroDuration()) {
    throw UsageError(absl::StrCat(option, ": '", invocation.Value(option),
                                  "' is not a duration such as 10ms or 5m"));
  }
  return google::protobuf::util::TimeUtil::NanosecondsToDuration(
      absl::ToInt64Nanoseconds(duration));
}

std::vector<Option> StreamOptions(std::vector<Option> own, const std::string& usual_duration) {
  own.insert(own.end(), {{"--threads", "PATTERN", "Only threads whose name fits, such as 'http-*'"},
                         {"--one-in", "N", "Only one event in N"},
                         {"--for", "DURATION", "When to stop; otherwise after " + usual_duration},
                         {"--count", "N", "Stop after N events"},
                         {"--stacks", "", "With each event's stack"}});
  return own;
}

absl::Status StreamEvents(const Invocation& invocation, v1::SubscribeRequest request,
                          const std::function<void(const v1::Event&)>& receive) {
  request.set_threads(invocation.Value("--threads"));
  request.set_one_in(invocation.Number("--one-in", 1));
  if (invocation.Has("--for")) *request.mutable_duration() = DurationOf(invocation, "--for");
  request.set_stacks(invocation.Has("--stacks"));
  request.set_caller(CallerName());
  int64_t left = invocation.Has("--count") ? int64_t{invocation.Number("--count", 0)} : INT64_MAX;
  // The daemon writes at least once a second. A second interrupt ends the program at once.
  if (receive) {
    std::signal(SIGINT, [](int) {
      stream_interrupted = 1;
      std::signal(SIGINT, SIG_DFL);
    });
  }
  return Client(invocation.server)
      .Impatient()
      .Stream<v1::SubscribeResponse>(request, [&](v1::SubscribeResponse reply) {
        if (reply.events_size() > left)
          reply.mutable_events()->DeleteSubrange(static_cast<int>(left),
                                                 reply.events_size() - static_cast<int>(left));
        left -= reply.events_size();
        PrintStreamNotes(reply);
        if (receive) {
          std::ranges::for_each(reply.events(), receive);
        } else if (reply.ByteSizeLong() != 0) {
          PrintEvents(reply, invocation.format);
        }
        return left > 0 && stream_interrupted == 0 && std::ferror(stdout) == 0;
      });
}

}  // namespace jvmtap::cli
