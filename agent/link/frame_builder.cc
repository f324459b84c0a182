#include "agent/link/frame_builder.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "jvmtap/wire/v1/fields.h"
#include "proto/conventions.h"

namespace jvmtap::agent {
namespace {

using protozero::pbf_writer;

static_assert(std::endian::native == std::endian::little, "fixed-width fields are copied as is");

protozero::data_view View(std::string_view text) { return {text.data(), text.size()}; }

// The tag and length of a field whose contents follow.
void AppendPrefix(std::string& bytes, uint32_t field, size_t length) {
  protozero::add_varint_to_buffer(
      &bytes, protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&bytes, length);
}

}  // namespace

void FrameBuilder::AddHello(const Identity& identity) {
  namespace field = fields::Hello;
  pbf_writer frame(bytes_);
  pbf_writer hello(frame, fields::AgentFrame::hello);
  hello.add_uint32(field::protocol_version, fields::Limit::LIMIT_PROTOCOL_VERSION);
  hello.add_string(field::agent_version, kVersion);
  for (uint32_t feature = 1; feature <= fields::Feature::kLast; ++feature) {
    hello.add_uint32(field::features, feature);
  }
  hello.add_uint32(field::pid, getpid());
  hello.add_bytes(field::name, identity.name);
  for (const std::string& label : identity.labels) hello.add_bytes(field::labels, label);
  hello.add_bytes(field::main, identity.main);
  hello.add_bytes(field::vm_version, identity.vm_version);
  hello.add_uint32(field::java_major, identity.java_major);
  hello.add_uint64(field::pid_namespace, identity.pid_namespace);
  hello.add_bool(field::attached, identity.attached);
  hello.add_fixed64(field::start_monotonic_ns, identity.start_ns);
}

void FrameBuilder::AddDefinition(const Definition& definition) {
  namespace field = fields::Definition;
  pbf_writer frame(bytes_);
  pbf_writer message(frame, fields::AgentFrame::definitions);
  message.add_uint32(field::id, definition.id);
  const auto add_pair = [&](uint32_t tag, uint32_t first, uint32_t second) {
    pbf_writer pair(message, tag);
    pair.add_uint32(first, definition.value[0]);
    pair.add_uint32(second, definition.value[1]);
  };
  switch (definition.kind) {
    case DefinitionKind::kText:
      return message.add_bytes(field::text, View(definition.key));
    case DefinitionKind::kMethod:
      return add_pair(field::method, fields::Method::class_signature, fields::Method::name);
    case DefinitionKind::kFrame:
      return add_pair(field::frame, fields::Frame::method, fields::Frame::line);
    case DefinitionKind::kLockClass:
      return add_pair(field::lock_class, fields::LockClass::class_signature,
                      fields::LockClass::kind);
    case DefinitionKind::kThreadName:
      return add_pair(field::thread_name, fields::ThreadName::name, fields::ThreadName::kind);
    case DefinitionKind::kStack:
      pbf_writer stack(message, field::stack);
      stack.add_bytes(fields::Stack::frames, definition.key.data(),
                      definition.key.size() - sizeof(uint32_t));
      stack.add_uint32(fields::Stack::truncated, definition.value[0]);
  }
}

void FrameBuilder::AddParty(uint32_t field, const Party& party) {
  pbf_writer outer(bytes_);
  pbf_writer message(outer, field);
  message.add_uint64(fields::Party::thread, party.thread);
  message.add_uint32(fields::Party::name, party.name);
  message.add_uint32(fields::Party::stack, party.stack);
}

template <typename T>
void FrameBuilder::AddColumn(uint32_t field, std::span<const std::span<const WaitEvent>> runs,
                             size_t count, T WaitEvent::* member) {
  AppendPrefix(bytes_, field, count * sizeof(T));
  const size_t start = bytes_.size();
  bytes_.resize(start + count * sizeof(T));
  char* out = &bytes_[start];
  for (const std::span<const WaitEvent> run : runs) {
    for (const WaitEvent& event : run) {
      std::memcpy(out, &(event.*member), sizeof(T));
      out += sizeof(T);
    }
  }
}

void FrameBuilder::AddWaits(uint32_t field, std::span<const std::span<const WaitEvent>> runs) {
  constexpr size_t kWideColumns = 3;
  constexpr size_t kNarrowColumns = 4;
  static_assert(sizeof(WaitEvent) == kWideColumns * 8 + kNarrowColumns * 4);
  size_t count = 0;
  for (const std::span<const WaitEvent> run : runs) count += run.size();
  const auto column_bytes = [&](size_t width) {
    return 1 + protozero::length_of_varint(count * width) + count * width;
  };
  AppendPrefix(bytes_, field, kWideColumns * column_bytes(8) + kNarrowColumns * column_bytes(4));
  AddColumn(fields::Waits::start_ns, runs, count, &WaitEvent::start_ns);
  AddColumn(fields::Waits::duration_ns, runs, count, &WaitEvent::duration_ns);
  AddColumn(fields::Waits::thread, runs, count, &WaitEvent::thread);
  AddColumn(fields::Waits::thread_name, runs, count, &WaitEvent::thread_name);
  AddColumn(fields::Waits::stack, runs, count, &WaitEvent::stack);
  AddColumn(fields::Waits::lock_class, runs, count, &WaitEvent::lock_class);
  AddColumn(fields::Waits::lock_hash, runs, count, &WaitEvent::lock_hash);
}

void FrameBuilder::AddReport(std::string_view name, std::string_view text) {
  pbf_writer frame(bytes_);
  pbf_writer report(frame, fields::AgentFrame::reports);
  report.add_bytes(fields::Report::name, View(name));
  report.add_bytes(fields::Report::text, View(text));
}

void FrameBuilder::AddFigure(uint32_t field, std::string_view name, uint64_t value) {
  pbf_writer frame(bytes_);
  pbf_writer statistic(frame, field);
  statistic.add_bytes(fields::Statistic::name, View(name));
  statistic.add_uint64(fields::Statistic::value, value);
}

void FrameBuilder::AddShortfalls(const std::map<uint32_t, std::string>& reasons) {
  std::string items;
  for (const auto& [feature, reason] : reasons) {
    pbf_writer list(items);
    pbf_writer item(list, fields::Shortfalls::items);
    item.add_uint32(fields::Shortfall::feature, feature);
    item.add_bytes(fields::Shortfall::reason, reason);
  }
  writer().add_message(fields::AgentFrame::shortfalls, items);
}

}  // namespace jvmtap::agent
