// Encodes an AgentFrame, or a message for one. Each agent thread has its own.
#pragma once

#include <cstdint>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/trace/buffer_pool.h"
#include "agent/trace/dictionary.h"

namespace jvmtap::agent {

// Who this JVM is.
struct Identity {
  std::string instance_id;
  std::string name;
  std::vector<std::string> labels;
  std::string main;
  std::string vm_version;
  int java_major = 0;
  int64_t start_ns = 0;
  uint64_t pid_namespace = 0;
  bool attached = false;
};

// A thread and what it is doing. The ids are the Dictionary's.
struct Party {
  int64_t thread = 0;
  uint32_t name = 0;
  uint32_t stack = 0;
};

class FrameBuilder {
 public:
  void AddHello(const Identity& identity);
  void AddDefinition(const Definition& definition);
  void AddParty(uint32_t field, const Party& party);
  void AddWaits(uint32_t field, std::span<const std::span<const WaitEvent>> runs);
  void AddReport(std::string_view name, std::string_view text);
  // `field` is statistics or gauges.
  void AddFigure(uint32_t field, std::string_view name, uint64_t value);
  void AddShortfalls(const std::map<uint32_t, std::string>& reasons);
  void AddMessage(uint32_t field, const FrameBuilder& message) {
    writer().add_message(field, message.bytes_);
  }
  void AddEncoded(std::string_view fields) { bytes_ += fields; }

  // For scalar fields.
  protozero::pbf_writer writer() { return protozero::pbf_writer(bytes_); }

  std::string_view bytes() const { return bytes_; }
  size_t capacity() const { return bytes_.capacity(); }
  void Clear() { bytes_.clear(); }

 private:
  template <typename T>
  void AddColumn(uint32_t field, std::span<const std::span<const WaitEvent>> runs, size_t count,
                 T WaitEvent::* member);

  std::string bytes_;
};

}  // namespace jvmtap::agent
