#include "agent/link/mailbox.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kMaxPostedBytes = 256 << 10;
constexpr size_t kMaxCommands = 256;

}  // namespace

std::vector<uint64_t> Mailbox::TakeMemoryCommands() {
  const std::lock_guard lock(mutex_);
  return std::exchange(memory_commands_, {});
}

void Mailbox::Post(std::string_view encoded) {
  const std::lock_guard lock(mutex_);
  if (posted_.size() < kMaxPostedBytes) posted_ += encoded;
}

void Mailbox::Complete(uint64_t command) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_uint64(fields::AgentFrame::completed_commands, command);
  Post(encoded);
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
  memory_commands_.clear();
  posted_.clear();
  poller_bell_.Ring();
}

void Mailbox::AddMemoryCommand(uint64_t command) {
  const std::lock_guard lock(mutex_);
  if (memory_commands_.size() < kMaxCommands) memory_commands_.push_back(command);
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
