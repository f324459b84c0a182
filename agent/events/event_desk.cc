#include "agent/events/event_desk.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

constexpr uint64_t kLongestSubscriptionNs = uint64_t{24} * 3600 * kSecondNs;

constexpr uint32_t Number(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}
constexpr uint32_t Bytes(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

Kinds Available(const Unavailable& unavailable) {
  Kinds kinds = 0;
  ForEachKind(kAllKinds, [&](Kind kind) {
    if (unavailable[IndexOf(kind)].empty()) kinds |= Only(kind);
  });
  return kinds;
}

KindChanges ReadChanges(pbf_reader reader) {
  KindChanges changes;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case Number(fields::DefaultChanges::on):
        changes.on = reader.get_uint32();
        break;
      case Number(fields::DefaultChanges::off):
        changes.off = reader.get_uint32();
        break;
      default:
        reader.skip();
    }
  }
  return changes;
}

Subscription ReadSubscription(pbf_reader reader) {
  namespace field = fields::EventSubscription;
  Subscription subscription;
  const auto span_ns = [&] {
    return static_cast<int64_t>(std::min(reader.get_uint64(), kLongestSubscriptionNs));
  };
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case Number(field::id):
        subscription.id = reader.get_uint64();
        break;
      case Number(field::kinds):
        subscription.kinds = reader.get_uint32();
        break;
      case Bytes(field::threads):
        subscription.threads = reader.get_string();
        break;
      case Number(field::threshold_ns):
        subscription.threshold_ns = span_ns();
        break;
      case Number(field::one_in):
        subscription.one_in = reader.get_uint32();
        break;
      case Number(field::duration_ns):
        // The duration counts from when it is in force, which the daemon is told.
        subscription.until_ns = NowNs() + span_ns() + kSecondNs;
        break;
      case Bytes(field::class_name):
        subscription.class_name = reader.get_string();
        break;
      case Bytes(field::member):
        subscription.member = reader.get_string();
        break;
      default:
        reader.skip();
    }
  }
  return subscription;
}

}  // namespace

EventDesk::EventDesk(jvmtiEnv* jvmti, JNIEnv* jni, const Probes& probes, const Internals& internals,
                     const Options& options, bool is_attach, Mailbox& mailbox)
    : mailbox_(mailbox),
      switches_(probes.waits.trace().switches),
      unavailable_(ConnectProbes(jvmti, jni, probes, internals, options, is_attach, mailbox)),
      switchboard_(jvmti, probes, options.other_waits_ms * kMillisecondNs, is_attach),
      controller_(switchboard_, Available(unavailable_), options.events) {
  RouteThreadStarts(controller_);
  Poll(jni, [] {});
}

int64_t EventDesk::Poll(JNIEnv* jni, const std::function<void()>& follow) {
  switchboard_.Enter(jni);
  std::vector<Command> commands = mailbox_.TakeCommands(fields::Command::COMMAND_CHANGE_EVENTS);
  if (const uint64_t connection = mailbox_.connection(); connection != connection_) {
    connection_ = connection;
    controller_.SetDaemon(connection != 0);
    reported_state_.clear();
  }
  std::erase_if(commands,
                [&](const Command& command) { return command.connection != connection_; });
  std::vector<Outcome> outcomes;
  for (const Command& command : commands) Obey(command.argument, outcomes);
  const int64_t due_ns = controller_.Update(NowNs());
  switchboard_.Settle();
  follow();
  ReportShortfalls();
  if (connection_ == 0) return due_ns;

  std::string encoded;
  const std::string state = EncodeState();
  if (state != reported_state_)
    pbf_writer(encoded).add_message(fields::AgentFrame::event_state, state);
  for (const Outcome& outcome : outcomes) {
    pbf_writer frame(encoded);
    pbf_writer message(frame, fields::AgentFrame::subscription_outcomes);
    message.add_uint64(fields::SubscriptionOutcome::id, outcome.id);
    message.add_bytes(fields::SubscriptionOutcome::refusal, outcome.refusal);
    message.add_fixed64(fields::SubscriptionOutcome::since_ns, NowNs());
  }
  if (mailbox_.Answer(connection_, encoded)) {
    reported_state_ = state;
    mailbox_.Complete(commands);
  }
  return due_ns;
}

void EventDesk::Obey(const std::string& order, std::vector<Outcome>& outcomes) {
  for (pbf_reader reader(order); reader.next();) {
    switch (reader.tag_and_type()) {
      case Bytes(fields::EventOrder::flags):
        controller_.SetFlagDefaults(ReadChanges(reader.get_message()));
        break;
      case Bytes(fields::EventOrder::callers):
        controller_.SetCallerDefaults(ReadChanges(reader.get_message()));
        break;
      case Bytes(fields::EventOrder::subscribe): {
        const Subscription subscription = ReadSubscription(reader.get_message());
        outcomes.push_back({subscription.id, controller_.Subscribe(subscription)});
        break;
      }
      case Number(fields::EventOrder::unsubscribe):
        controller_.Unsubscribe(reader.get_uint64());
        break;
      default:
        reader.skip();
    }
  }
}

// So that an answer which lacks these events says so.
void EventDesk::ReportShortfalls() {
  namespace feature = fields::Feature;
  const Demand& demand = controller_.demand();
  const auto report = [&](uint32_t lost, Kind kind, Kinds on) {
    mailbox_.SetSwitchedOff(
        lost, Has(on, kind) ? ""
              : !unavailable_[IndexOf(kind)].empty()
                  ? unavailable_[IndexOf(kind)]
                  : "that is turned off: turn it on with jvmtap events enable " + NameOf(kind));
  };
  report(feature::FEATURE_MONITOR_WAITS, Kind::kMonitorWait, demand.everywhere);
  report(feature::FEATURE_LOCK_WAITS, Kind::kLockWait, demand.everywhere);
  report(feature::FEATURE_OTHER_WAITS, Kind::kOtherWait, demand.defaults);
  report(feature::FEATURE_LOCK_OWNERS, Kind::kLockOwner, demand.everywhere);
  report(feature::FEATURE_MONITOR_OWNERS, Kind::kLockOwner, demand.everywhere);
  report(feature::FEATURE_GC_LOG, Kind::kGcPause, demand.everywhere);
  report(feature::FEATURE_GC_SNAPSHOTS, Kind::kGcPause, demand.everywhere);
}

std::string EventDesk::EncodeState() const {
  namespace field = fields::KindState;
  const Demand& demand = controller_.demand();
  std::string encoded;
  pbf_writer state(encoded);
  ForEachKind(kAllKinds, [&](Kind kind) {
    pbf_writer message(state, fields::EventState::kinds);
    message.add_uint32(field::kind, IndexOf(kind));
    message.add_bytes(field::unavailable, unavailable_[IndexOf(kind)]);
    message.add_bool(field::default_on, Has(demand.defaults, kind));
    message.add_bool(field::enabled, Has(demand.everywhere | switches_.commanded, kind));
    message.add_uint32(field::threads, controller_.thread_counts()[IndexOf(kind)]);
    message.add_fixed64(field::since_ns, switchboard_.since_ns(kind));
  });
  state.add_uint32(fields::EventState::set_by_option, controller_.options().named());
  state.add_uint32(fields::EventState::set_by_flag, controller_.flags().named());
  return encoded;
}

}  // namespace jvmtap::agent
