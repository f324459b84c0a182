// What the event controller needs of a JVM.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

#include "proto/event_kinds.h"

namespace jvmtap::agent {

struct Subscription {
  uint64_t id = 0;
  Kinds kinds = 0;
  // Empty for the whole JVM.
  std::string threads;
  int64_t threshold_ns = 0;
  uint32_t one_in = 1;
  int64_t until_ns = 0;
  // For watches.
  std::string class_name;
  std::string member;
};

// What is wanted of the JVM as a whole.
struct Demand {
  // The least that serves all who take a kind's events singly.
  struct Singles {
    bool operator==(const Singles&) const = default;

    int64_t threshold_ns = INT64_MAX;
    // 0 if no one does.
    uint32_t one_in = 0;
  };
  bool operator==(const Demand&) const = default;

  Kinds defaults = 0;
  Kinds everywhere = 0;
  // For the threads that fit a pattern, of which there may be none yet.
  Kinds somewhere = 0;
  std::array<Singles, kKindCount> singles{};
};

// A live thread. It keeps its own kinds, so nothing is left of them when it ends.
class SwitchedThread {
 public:
  virtual ~SwitchedThread() = default;

  virtual const char* name() = 0;
  virtual Kinds kinds() = 0;
  // Switches `changed`, each to its state in `kinds`, and only then remembers `kinds`.
  virtual void Switch(Kinds changed, Kinds kinds) = 0;
};

class Switchboard {
 public:
  virtual ~Switchboard() = default;

  virtual void Switch(const Demand& demand) = 0;
  virtual void ForEachThread(const std::function<void(SwitchedThread&)>& visit) = 0;
  // Marks the subscription's field or method. Returns why not, if not.
  virtual std::string Arm(const Subscription& watch) = 0;
  virtual void Disarm(const Subscription& watch) = 0;
};

}  // namespace jvmtap::agent
