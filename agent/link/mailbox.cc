#include "agent/link/mailbox.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kMaxPostedBytes = 1 << 20;
constexpr size_t kMaxCommands = 256;

}  // namespace

std::vector<uint64_t> Mailbox::TakeCommands(uint32_t command) {
  const std::lock_guard lock(mutex_);
  return std::exchange(commands_[command], {});
}

void Mailbox::Post(std::string_view encoded) {
  const std::lock_guard lock(mutex_);
  if (posted_.size() + encoded.size() <= kMaxPostedBytes) posted_ += encoded;
  if (posted_.size() > kMaxPostedBytes / 8) sender_bell_.Ring();
}

void Mailbox::Complete(uint64_t command) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_uint64(fields::AgentFrame::completed_commands, command);
  const std::lock_guard lock(mutex_);
  posted_ += encoded;
  sender_bell_.Ring();
}

void Mailbox::SetShortfall(uint32_t feature, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (reason.empty()) {
    shortfalls_.erase(feature);
  } else {
    shortfalls_[feature] = reason;
  }
}

void Mailbox::SetPerfData(std::string_view region) {
  const std::lock_guard lock(mutex_);
  perf_data_ = region;
}

void Mailbox::SetWanted(uint64_t feature_bits) {
  const std::lock_guard lock(mutex_);
  wanted_ = feature_bits;
  commands_.clear();
  posted_.clear();
  poller_bell_.Ring();
}

void Mailbox::AddCommand(uint32_t command, uint64_t id) {
  const std::lock_guard lock(mutex_);
  if (commands_[command].size() < kMaxCommands) commands_[command].push_back(id);
  poller_bell_.Ring();
}

std::string Mailbox::TakePosted() {
  const std::lock_guard lock(mutex_);
  return std::exchange(posted_, {});
}

std::map<uint32_t, std::string> Mailbox::shortfalls() const {
  const std::lock_guard lock(mutex_);
  return shortfalls_;
}

std::string_view Mailbox::perf_data() const {
  const std::lock_guard lock(mutex_);
  return perf_data_;
}

}  // namespace jvmtap::agent
