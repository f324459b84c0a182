// libFuzzer's entry points. $JVMTAP_FUZZER names the target. With $JVMTAP_SEEDS, it first writes
// seeds to that directory: from a scripted session, and from the recordings in $JVMTAP_RECORDINGS.
#include <google/protobuf/util/delimited_message_util.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "test/fuzz/mutator.h"
#include "test/fuzz/target.h"
#include "test/session/scripted_session.h"

namespace jvmtap::fuzz {
namespace {

const Target& Chosen() {
  static const Target target = Targets().at(std::getenv("JVMTAP_FUZZER"));
  return target;
}

Session ReadRecording(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  google::protobuf::io::IstreamInputStream stream(&file);
  Session session;
  for (wire::v1::AgentFrame frame;
       google::protobuf::util::ParseDelimitedFromZeroCopyStream(&frame, &stream, nullptr);
       frame.Clear()) {
    session.push_back(frame);
  }
  Require(!session.empty(), path);
  return session;
}

Session ScriptedSession() {
  Session session = {daemon::ScriptedHello()};
  for (const int second : {1, 2, 5, 9}) session.push_back(daemon::ScriptedSecond(second));
  session.back().add_memory()->mutable_answer()->set_text(daemon::ScriptedNmtDetail());
  return session;
}

void WriteSeeds(const std::string& prefix, const Session& session) {
  for (int number = 0; const std::string& seed : Chosen().seeds(session))
    std::ofstream(absl::StrCat(prefix, "-", number++), std::ios::binary) << seed;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  spdlog::set_level(spdlog::level::off);
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        Require(level != google::protobuf::LOGLEVEL_FATAL, message);
      });
  const char* seeds = std::getenv("JVMTAP_SEEDS");
  if (seeds == nullptr) return 0;
  WriteSeeds(absl::StrCat(seeds, "/scripted"), ScriptedSession());
  if (const char* recordings = std::getenv("JVMTAP_RECORDINGS")) {
    for (const auto& file : std::filesystem::directory_iterator(recordings))
      WriteSeeds(seeds / file.path().filename(), ReadRecording(file.path()));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Chosen().run(std::string(data, data + size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned int seed) {
  std::string input(data, data + size);
  Mutate(input, Chosen().takes_messages, seed);
  return input.copy(reinterpret_cast<char*>(data), max_size);
}

}  // namespace jvmtap::fuzz
