// A JVM with every kind of event on, the faults that it can be put through, and the checks that
// must hold after each.
#pragma once

#include <memory>
#include <optional>
#include <random>
#include <thread>

#include "test/e2e/fixtures.h"

namespace jvmtap::rig {

// The path of a library of this folder.
std::string Built(const std::string& file);

// $JVMTAP_SEED, or 1.
uint32_t Seed();

struct Collector {
  std::string name;
  Words options;
};
// Those that this JDK was built with.
std::vector<Collector> CollectorsOf(const Jdk& jdk);

// A command of the workload Abuse, with an amount that takes a fraction of a second.
struct Fault {
  std::string name;
  int amount;
};
const std::vector<Fault>& Faults();

// The options and class that make a JVM run Abuse beside the other agent.
Words AbuseArguments(const Jdk& jdk);

// While it lives, it switches kinds, subscribes and gives commands as fast as the agent answers.
std::jthread SwitchEvents(const Rig& rig, uint32_t seed);

class Victim {
 public:
  struct Setting {
    Words options = {};
    // For Abuse, after the seed.
    Words arguments = {};
    std::string agent_options = {};
    // If set, the agent is attached in the middle of this, and there are no watches.
    std::optional<Fault> attach_during = {};
  };

  Victim(const Rig& rig, const Jdk& jdk, const Setting& setting);

  Process& jvm() { return *jvm_; }
  // Opens the watches, which end with the daemon, and waits until every kind is on.
  void TurnEverythingOn();
  void Inflict(const Fault& fault);

  // Waits until the daemon has accounted for every event. Then it checks that no stack was wrong,
  // and that the waits which the workload has counted since the last call are there or counted as
  // lost. With `switched`, some may have come while their kind was off.
  v1::GetStatusResponse Audit(bool switched = false);
  // Ends the JVM in this way, "exit" or "halt", and checks that it has had no complaint.
  void End(const std::string& way);

 private:
  const Rig& rig_;
  std::unique_ptr<Process> jvm_;
  std::vector<std::unique_ptr<Process>> watches_;
  int64_t ledger_ = 0;
  // At the last audit: the ledger's waits that the daemon lacked, and the events that it had lost.
  int64_t missing_ = 0;
  int64_t dropped_ = 0;
};

}  // namespace jvmtap::rig
