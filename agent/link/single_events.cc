#include "agent/link/single_events.h"

#include <utility>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

void SingleEvents::Gather() {
  namespace field = fields::SingleEvent;
  // What is left is from a connection that broke, and its subscriptions ended with it.
  encoded_.clear();
  protozero::pbf_writer frame(encoded_);
  ForEachKind(kAllKinds, [&](Kind kind) {
    const uint64_t count = queue_.TakeLost(kind);
    if (count == 0) return;
    protozero::pbf_writer loss(frame, fields::AgentFrame::event_losses);
    loss.add_uint32(fields::EventLoss::kind, IndexOf(kind));
    loss.add_uint64(fields::EventLoss::count, count);
  });
  for (size_t taken = 0; taken < EventQueue::kCapacity; ++taken) {
    const std::optional<SingleEvent> event = queue_.Take();
    if (!event) break;
    protozero::pbf_writer message(frame, fields::AgentFrame::single_events);
    message.add_uint32(field::kind, IndexOf(event->kind));
    message.add_uint32(field::weight, event->weight);
    message.add_fixed64(field::start_ns, event->start_ns);
    message.add_uint64(field::duration_ns, event->duration_ns);
    message.add_uint64(field::thread, event->thread);
    message.add_uint32(field::thread_name, event->thread_name);
    message.add_uint32(field::stack, event->stack);
    message.add_uint32(field::subject, event->subject);
    message.add_uint32(field::member, event->member);
    message.add_uint32(field::value, event->value);
  }
}

void SingleEvents::AddTo(FrameBuilder& frame, bool /*is_tick*/) {
  frame.AddEncoded(std::exchange(encoded_, {}));
}

}  // namespace jvmtap::agent
