// Encodes one AgentFrame at a time. Only the sender uses it.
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
};

class FrameBuilder {
 public:
  void AddHello(const Identity& identity);
  void AddDefinition(const Definition& definition);
  // `field` is waits or open_waits.
  void AddWaits(uint32_t field, std::span<const std::span<const WaitEvent>> runs);
  void AddPerfData(std::string_view region);
  void AddStatistic(std::string_view name, uint64_t value);
  void AddShortfalls(const std::map<uint32_t, std::string>& reasons);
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
