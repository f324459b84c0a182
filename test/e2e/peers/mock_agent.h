// Plays an agent on a daemon's socket, and sends whatever it is told to.
#pragma once

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "jvmtap/wire/v1/wire.pb.h"
#include "proto/conventions.h"
#include "test/e2e/peers/wire_socket.h"

namespace jvmtap::rig {

class MockAgent {
 public:
  // Its JVM started at 0, and has run for this long.
  static constexpr int64_t kUptimeNs = 100'000'000'000;

  // Returns once the daemon has answered the handshake, or has turned it away.
  MockAgent(const std::string& dir, const std::string& name, const Words& labels = {})
      : socket(WireSocket::To(dir + kAgentSocketName)) {
    static int count = 0;
    id_ = absl::StrFormat("%-16x", ++count);
    wire::v1::Hello& hello = *frame.mutable_hello();
    hello.set_protocol_version(wire::v1::LIMIT_PROTOCOL_VERSION);
    hello.set_name(name);
    hello.mutable_labels()->Assign(labels.begin(), labels.end());
    for (int feature = 1; feature <= wire::v1::Feature_MAX; ++feature)
      hello.add_features(static_cast<wire::v1::Feature>(feature));
    was_welcomed = Send() && socket.ReceiveFrame();
  }

  // Sends `frame` with more encoded fields, and empties it. False if the daemon has hung up.
  bool Send(const std::string& encoded = "") {
    frame.set_instance_id(id_);
    frame.set_sequence(++sequence_);
    frame.set_monotonic_ns(now_ns);
    frame.set_wall_ns(wall_start_ns_ + now_ns);
    return socket.Send(Framed(std::exchange(frame, {}).SerializeAsString() + encoded));
  }

  // These return the id.
  uint32_t DefineText(const std::string& text) {
    Define().set_text(text);
    return last_id_;
  }
  uint32_t DefineThreadName(const std::string& name) {
    const uint32_t text = DefineText(name);
    Define().mutable_thread_name()->set_name(text);
    return last_id_;
  }
  uint32_t DefineStack(const std::string& method_name) {
    const uint32_t text = DefineText(method_name);
    wire::v1::Method& method = *Define().mutable_method();
    method.set_class_signature(text);
    method.set_name(text);
    Define().mutable_frame()->set_method(text + 1);
    Define().mutable_stack()->add_frames(text + 2);
    return last_id_;
  }
  void NewGeneration() { last_id_ = (last_id_ | ((1 << wire::v1::LIMIT_ID_INDEX_BITS) - 1)) + 1; }

  // One that ends now. `id` is for its thread's name, its stack and its lock alike.
  void AddWait(wire::v1::Waits& waits, uint64_t thread, uint32_t id, int64_t duration_ns = 1000) {
    waits.add_start_ns(now_ns - duration_ns);
    waits.add_duration_ns(duration_ns);
    waits.add_thread(thread);
    for (auto* column : {waits.mutable_thread_name(), waits.mutable_stack(),
                         waits.mutable_lock_class(), waits.mutable_lock_hash()})
      column->Add(id);
  }

  WireSocket socket;
  bool was_welcomed = false;
  int64_t now_ns = kUptimeNs;
  // The next frame.
  wire::v1::AgentFrame frame;

 private:
  wire::v1::Definition& Define() {
    wire::v1::Definition& definition = *frame.add_definitions();
    definition.set_id(++last_id_);
    return definition;
  }

  std::string id_;
  int64_t wall_start_ns_ = absl::GetCurrentTimeNanos() - kUptimeNs;
  uint64_t sequence_ = 0;
  uint32_t last_id_ = 0;
};

// A line of /proc/PID/status that is in kB, such as "VmHWM".
inline int64_t StatusBytes(pid_t pid, const std::string& name) {
  const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status"));
  return std::stoll(status.substr(status.find(name + ":") + name.size() + 1)) << 10;
}

// Not with a sanitizer's build, which takes several times as much.
inline bool MeasuresMemory() { return std::getenv("JVMTAP_INSTALLATION") == nullptr; }

}  // namespace jvmtap::rig
