// What an agent sends, as a message with a field for each frame. The daemon takes it or names a
// cause, still answers every query, and keeps its totals through a save and an export.
#include <google/protobuf/unknown_field_set.h>

#include "test/fuzz/examined_daemon.h"

namespace jvmtap::fuzz {
namespace {

void RunWire(const std::string& input) {
  google::protobuf::UnknownFieldSet frames;
  if (!frames.ParseFromString(input)) return;
  ExaminedDaemon daemon;
  bool refused = false;
  for (int i = 0; i < frames.field_count(); ++i) {
    if (frames.field(i).type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) continue;
    refused |= !daemon.Receive(frames.field(i).length_delimited());
    // So that answers are made of both what is saved and what is not.
    if (i == frames.field_count() / 2) daemon.history->Tick();
  }
  if (daemon.registry.List().size() != 1 || (refused && !OneIn(4, input))) return;
  daemon.Examine();
  daemon.Save();
  if (!OneIn(4, input)) return;
  const absl::StatusOr<std::string> bundle = daemon.Export();
  Require(bundle.ok(), bundle.status().ToString());
  ExaminedDaemon other;
  Require(OpenBundleOf(*bundle, other.registry).ok());
  Require(other.Totals() == daemon.Totals(), daemon.Totals() + " became " + other.Totals());
}

// Short stretches, each after the handshake and the definitions before it.
Inputs WireSeeds(const Session& session) {
  constexpr size_t kFrames = 5;
  wire::v1::AgentFrame opening;
  *opening.mutable_hello() = session[0].hello();
  opening.set_monotonic_ns(session[0].monotonic_ns());
  opening.set_wall_ns(session[0].wall_ns());
  Inputs seeds;
  for (size_t first = 0; first < session.size(); first += kFrames) {
    google::protobuf::UnknownFieldSet frames;
    frames.AddLengthDelimited(1, opening.SerializeAsString());
    for (size_t i = first; i < std::min(first + kFrames, session.size()); ++i) {
      wire::v1::AgentFrame frame = session[i];
      frame.clear_instance_id();
      frame.clear_sequence();
      frame.clear_hello();
      // A real JVM's are large, and have fuzzers of their own.
      if (frame.perf_data().size() > 8192) frame.clear_perf_data();
      for (wire::v1::MemoryFields& fields : *frame.mutable_memory()) fields.clear_answer();
      frames.AddLengthDelimited(1, frame.SerializeAsString());
      opening.mutable_definitions()->MergeFrom(frame.definitions());
    }
    frames.SerializeToString(&seeds.emplace_back());
  }
  return seeds;
}

const bool kWire = AddTarget("wire", {RunWire, WireSeeds, true});

}  // namespace
}  // namespace jvmtap::fuzz
