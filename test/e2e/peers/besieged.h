// A daemon with a cap on its memory, and a real JVM that must not notice what other peers do to it.
#pragma once

#include <csignal>

#include "absl/strings/str_split.h"
#include "test/e2e/peers/mock_agent.h"
#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {

class Besieged : public ::testing::Test {
 protected:
  Besieged() {
    Eventually("the neighbour", [&] { return Logged("neighbour (pid"); });
    neighbour_->Await("ready");
  }

  void TearDown() override {
    ExpectNeighbourServed();
    if (MeasuresMemory()) {
      EXPECT_LT(StatusBytes(rig.daemon().pid(), "VmHWM"), peak_bytes);
    }
    // Post-mortems, which are JSON, have a limit of their own.
    const Words log = absl::StrSplit(rig.daemon().err(), '\n');
    EXPECT_LT(std::ranges::count_if(log, [](const auto& line) { return !line.starts_with('{'); }),
              2500);
    EXPECT_EQ(rig.StopDaemon(SIGTERM), 0);
  }

  void ExpectNeighbourServed() {
    Tell(*neighbour_, "2000");
    waits_ += 2000;
    v1::GetStatusResponse status;
    Eventually("the neighbour's waits",
               [&] { return (status = StatusOf("neighbour")).events().aggregated() >= waits_; });
    EXPECT_EQ(status.events().dropped_no_buffer() + status.events().dropped_in_transit(), 0);
    EXPECT_FALSE(Logged("connection of neighbour"));
  }

  v1::GetStatusResponse StatusOf(const std::string& name) const {
    v1::GetStatusRequest request;
    request.set_jvm(name);
    return rig.client().Call<v1::GetStatusResponse>(request).value_or(v1::GetStatusResponse());
  }
  bool Logged(const std::string& text) { return absl::StrContains(rig.daemon().err(), text); }
  void AwaitLog(const std::string& text) {
    Eventually("'" + text + "' in the log", [&] { return Logged(text); });
  }

  Rig rig{{"--max-memory", "96M", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0",
           "--max-reply-time", "2s", "--max-streams", "2"}};
  int64_t peak_bytes = 96 << 20;

 private:
  const std::unique_ptr<Process> neighbour_ =
      rig.Java(Jdks().back(), {"-Xint", "-XX:+UseSerialGC", "Steady"}, "name=neighbour");
  int64_t waits_ = 0;
};

}  // namespace jvmtap::rig
