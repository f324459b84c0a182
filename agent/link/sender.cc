#include "agent/link/sender.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <utility>

#include "jvmtap/wire/v1/fields.h"
#include "proto/attach_result.h"
#include "proto/conventions.h"

namespace jvmtap::agent {
namespace {

constexpr int64_t kTickNs = 150 * kMillisecondNs;
constexpr int64_t kRetryNs = 250 * kMillisecondNs;
constexpr int kExitSlices = 10;
constexpr int64_t kExitSliceNs = 15 * kMillisecondNs;
// As a Java thread's. The default is usually 8 MB, which mlockall would make resident.
constexpr size_t kStackBytes = 1 << 20;
// Small enough for the socket to take at once.
constexpr size_t kFrameBytes = 128 << 10;

}  // namespace

Sender::Sender(Trace& trace, Mailbox& mailbox, std::vector<Source*> sources, Identity identity,
               std::string socket_path, std::optional<uid_t> trusted_uid)
    : trace_(trace),
      mailbox_(mailbox),
      sources_(std::move(sources)),
      identity_(std::move(identity)),
      socket_path_(std::move(socket_path)),
      trusted_uid_(trusted_uid) {
  // So that collecting cannot fail half way and strand buffers.
  backlog_.reserve(trace.buffers.capacity());
}

void Sender::Start() {
  const auto run = [](void* self) -> void* {
    static_cast<Sender*>(self)->Run();
    return nullptr;
  };
  // The thread inherits the mask, and so never handles a signal that is meant for the application.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, this);
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_create");
  pthread_setname_np(thread, kSenderThreadName);
  pthread_detach(thread);
}

void Sender::Finish() {
  finishing_ = true;
  trace_.sender_bell.Ring();
  // In slices, so that time in which the process gets no CPU, as under a container's quota, does
  // not use them all up and make an orderly exit look like a kill.
  for (int slice = 0; slice < kExitSlices && !finished_.Wait(NowNs() + kExitSliceNs); ++slice) {
  }
}

void Sender::Run() {
  while (true) {
    const bool last_try = finishing_;
    try {
      Connection connection;
      if (connection.Open(socket_path_, trusted_uid_)) {
        Serve(connection);
        break;
      }
    } catch (const std::exception&) {
      // Whatever went wrong, the cure is a new connection.
      mailbox_.SetWanted(0);
    }
    if (last_try) break;
    const int64_t retry_ns = NowNs() + kRetryNs;
    while (!finishing_ && NowNs() < retry_ns) trace_.freezes.Sleep(trace_.sender_bell, retry_ns);
  }
  finished_.Ring();
}

void Sender::Serve(Connection& connection) {
  frame_.Clear();
  frame_.AddHello(identity_);
  SendFrame(connection);
  mailbox_.SetWanted(connection.Receive().feature_bits);
  trace_.statistics.Add(Statistic::kConnections);
  trace_.sampler.bell().Ring();
  trace_.dictionary.Resend();
  metadata_commands_.clear();

  int64_t tick_ns = 0;
  while (!finishing_) {
    const bool tick = NowNs() >= tick_ns;
    if (tick) tick_ns = NowNs() + kTickNs;
    // First too, because new stacks keep coming while the old ones are sent.
    RenewMetadata();
    Ship(connection, tick ? Round::kTick : Round::kEventsOnly);
    RenewMetadata();
    pollfd commands{connection.fd(), POLLIN, 0};
    trace_.freezes.Sleep(trace_.sender_bell, tick_ns, &commands);
    if (commands.revents != 0) Obey(connection.Receive());
  }
  Ship(connection, Round::kLast);
}

void Sender::Obey(const DaemonFrame& frame) {
  const Command command{frame.command_id, frame.seconds, frame.argument};
  switch (frame.command) {
    case fields::Command::COMMAND_RESET_STATISTICS:
      for (size_t i = 0; i < totals_at_reset_.size(); ++i) {
        totals_at_reset_[i] = trace_.statistics.Total(static_cast<Statistic>(i));
      }
      trace_.buffers.ResetPeak();
      return mailbox_.Complete({command});
    case fields::Command::COMMAND_RESET_METADATA:
      if (metadata_commands_.size() < 256) metadata_commands_.push_back(command);
      return;
    case fields::Command::COMMAND_READ_NATIVE_MEMORY:
    case fields::Command::COMMAND_LIST_THREADS:
    case fields::Command::COMMAND_DUMP_THREADS:
    case fields::Command::COMMAND_DETAIL_GC:
    case fields::Command::COMMAND_CHANGE_EVENTS:
      return mailbox_.AddCommand(frame.command, command);
    default:
      return;
  }
}

void Sender::RenewMetadata() {
  if (metadata_commands_.empty() && !trace_.dictionary.nearly_full()) return;
  if (!trace_.dictionary.TryStartGeneration()) return;
  trace_.statistics.Add(Statistic::kGenerations);
  mailbox_.Complete(std::exchange(metadata_commands_, {}));
}

void Sender::Ship(Connection& connection, Round round) {
  // Part-filled buffers first: a full one that a thread submitted earlier is then collected too.
  trace_.waits.ReclaimBuffers(backlog_);
  trace_.buffers.Collect(backlog_);
  std::ranges::sort(backlog_, {}, &EventBuffer::serial);
  std::vector<WaitEvent> open;
  if (round != Round::kEventsOnly) {
    trace_.waits.ForEachOpenWait([&](WaitSlot&, uint32_t, const OpenWait& wait) {
      if (wait.what != Waiting::kNotification) open.push_back(wait.event);
    });
    // For a wait that began just as the sampler fell asleep.
    if (!open.empty()) trace_.sampler.Wake();
    const int64_t now_ns = trace_.clock.ReportNs();
    for (WaitEvent& wait : open) wait.duration_ns = now_ns - wait.start_ns;
  }
  const std::string posted = mailbox_.TakePosted();
  for (Source* source : sources_) source->Gather();

  // Everything above refers only to definitions that exist by now.
  trace_.dictionary.SendNew([&](const Definition& definition) {
    frame_.AddDefinition(definition);
    if (frame_.bytes().size() >= kFrameBytes) SendFrame(connection);
  });
  ShipWaits(connection);
  frame_.AddEncoded(posted);
  if (round != Round::kEventsOnly) {
    const std::span<const WaitEvent> run(open);
    frame_.AddWaits(fields::AgentFrame::open_waits, {&run, 1});
  }
  for (Source* source : sources_) source->AddTo(frame_, round != Round::kEventsOnly);
  // A command's effect must show when it completes.
  if (round != Round::kEventsOnly || !posted.empty()) {
    if (trace_.statistics.Total(Statistic::kStacksWrong) != 0) {
      mailbox_.SetShortfall(
          fields::Feature::FEATURE_STACK_REUSE,
          "a reused stack differed from the JVM's own, so reuse has been turned off");
    }
    frame_.AddShortfalls(mailbox_.shortfalls());
    AddStatistics();
    frame_.AddFigure(fields::AgentFrame::gauges, kFrozenGauge, trace_.freezes.total_ns());
  }
  if (round == Round::kLast) frame_.writer().add_bool(fields::AgentFrame::exiting, true);
  if (!frame_.bytes().empty()) SendFrame(connection);
}

// Leaves the last part in the frame.
void Sender::ShipWaits(Connection& connection) {
  std::vector<std::span<const WaitEvent>> runs;
  while (!backlog_.empty()) {
    if (!runs.empty()) SendFrame(connection);
    const std::span batch(backlog_.data(),
                          std::min(backlog_.size(), kFrameBytes / sizeof(EventBuffer)));
    runs.clear();
    for (const EventBuffer* buffer : batch) runs.emplace_back(buffer->events, buffer->count);
    frame_.AddWaits(fields::AgentFrame::waits, runs);
    for (EventBuffer* buffer : batch) {
      shipped_ += buffer->count;
      trace_.buffers.Return(buffer);
    }
    backlog_.erase(backlog_.begin(), backlog_.begin() + std::ssize(batch));
  }
}

void Sender::AddStatistics() {
  trace_.statistics.Add(Statistic::kCpuNs, cpu_.LapNs());
  std::array<uint64_t, kStatisticNames.size()> totals{};
  for (size_t i = 0; i < totals.size(); ++i) {
    totals[i] = trace_.statistics.Total(static_cast<Statistic>(i)) - totals_at_reset_[i];
    frame_.AddFigure(fields::AgentFrame::statistics, kStatisticNames[i], totals[i]);
  }
  const auto total = [&](Statistic statistic) { return totals[static_cast<size_t>(statistic)]; };
  frame_.AddFigure(fields::AgentFrame::statistics, "stacks_total",
                   total(Statistic::kStacksReused) + total(Statistic::kStacksWalked));
  frame_.AddFigure(fields::AgentFrame::statistics, "frames_total",
                   total(Statistic::kFramesReused) + total(Statistic::kFramesWalked));
  frame_.AddFigure(fields::AgentFrame::statistics, "buffers_in_use", trace_.buffers.in_use());
  frame_.AddFigure(fields::AgentFrame::statistics, "buffers_peak", trace_.buffers.peak());
  frame_.AddFigure(fields::AgentFrame::statistics, "buffers_allocated", trace_.buffers.allocated());
  frame_.AddFigure(fields::AgentFrame::statistics, "agent_memory_bytes",
                   trace_.buffers.allocated() * sizeof(EventBuffer) +
                       trace_.dictionary.touched_bytes() + trace_.waits.touched_bytes() +
                       frame_.capacity());
}

void Sender::SendFrame(Connection& connection) {
  namespace field = fields::AgentFrame;
  const Statistics& statistics = trace_.statistics;
  protozero::pbf_writer frame = frame_.writer();
  frame.add_bytes(field::instance_id, identity_.instance_id);
  frame.add_uint64(field::sequence, ++sequence_);
  frame.add_fixed64(field::monotonic_ns, trace_.clock.ReportNs());
  frame.add_fixed64(field::wall_ns, ClockNs(CLOCK_REALTIME));
  frame.add_uint64(field::shipped, shipped_);
  frame.add_uint64(field::dropped_no_buffer, statistics.Total(Statistic::kDroppedNoBuffer));
  frame.add_uint64(field::dropped_no_slot, statistics.Total(Statistic::kDroppedNoSlot));
  // Last, so that it covers all of the above.
  frame.add_uint64(field::observed, statistics.Total(Statistic::kObserved));
  connection.Send(frame_.bytes());
  trace_.statistics.Add(Statistic::kSentBytes, frame_.bytes().size());
  frame_.Clear();
}

}  // namespace jvmtap::agent
