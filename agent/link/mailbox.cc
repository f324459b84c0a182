#include "agent/link/mailbox.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kMaxPostedBytes = 1 << 20;
constexpr size_t kMaxCommands = 256;
// Of the arguments of one kind of command.
constexpr size_t kMaxArgumentBytes = 64 << 10;

void SetReason(std::map<uint32_t, std::string>& reasons, uint32_t feature,
               const std::string& reason) {
  if (reason.empty()) {
    reasons.erase(feature);
  } else {
    reasons[feature] = reason;
  }
}

}  // namespace

uint64_t Mailbox::connection() const {
  const std::lock_guard lock(mutex_);
  return wanted_ != 0 ? connections_ : 0;
}

std::vector<Command> Mailbox::TakeCommands(uint32_t kind) {
  const std::lock_guard lock(mutex_);
  return std::exchange(commands_[kind], {});
}

void Mailbox::Post(std::string_view encoded) {
  const std::lock_guard lock(mutex_);
  if (posted_.size() + encoded.size() <= kMaxPostedBytes) posted_ += encoded;
  if (posted_.size() > kMaxPostedBytes / 8) sender_bell_.Ring();
}

bool Mailbox::Answer(uint64_t connection, std::string_view encoded) {
  const std::lock_guard lock(mutex_);
  if (connection != connections_ || posted_.size() > kMaxPostedBytes + kMaxPostedBytes / 8)
    return false;
  posted_ += encoded;
  if (!encoded.empty()) sender_bell_.Ring();
  return true;
}

void Mailbox::Complete(const std::vector<Command>& commands) {
  const std::lock_guard lock(mutex_);
  for (const Command& command : commands) {
    protozero::pbf_writer(posted_).add_uint64(fields::AgentFrame::completed_commands, command.id);
    sender_bell_.Ring();
  }
}

void Mailbox::SetShortfall(uint32_t feature, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  SetReason(shortfalls_, feature, reason);
}

void Mailbox::SetSwitchedOff(uint32_t feature, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  SetReason(switched_off_, feature, reason);
}

void Mailbox::SetWanted(uint64_t feature_bits) {
  const std::lock_guard lock(mutex_);
  wanted_ = feature_bits;
  ++connections_;
  commands_.clear();
  posted_.clear();
  poller_bell_.Ring();
}

void Mailbox::AddCommand(uint32_t kind, Command command) {
  const std::lock_guard lock(mutex_);
  command.connection = connections_;
  std::vector<Command>& waiting = commands_[kind];
  size_t bytes = command.argument.size();
  for (const Command& earlier : waiting) bytes += earlier.argument.size();
  if (waiting.size() < kMaxCommands && bytes <= kMaxArgumentBytes)
    waiting.push_back(std::move(command));
  poller_bell_.Ring();
}

std::string Mailbox::TakePosted() {
  const std::lock_guard lock(mutex_);
  return std::exchange(posted_, {});
}

std::map<uint32_t, std::string> Mailbox::shortfalls() const {
  const std::lock_guard lock(mutex_);
  std::map<uint32_t, std::string> all = shortfalls_;
  all.insert(switched_off_.begin(), switched_off_.end());
  return all;
}

}  // namespace jvmtap::agent
