// The agent's options. They are refused in one short line, or are within their limits and are not
// changed by giving them twice.
#include <sys/un.h>

#include <algorithm>
#include <tuple>

#include "agent/options.h"
#include "proto/conventions.h"
#include "test/fuzz/target.h"

namespace jvmtap::fuzz {
namespace {

auto AllButLabels(const agent::Options& o) {
  return std::tuple(o.name, o.dir, o.daemon_uid, o.memory_bytes, o.events, o.other_waits_ms,
                    o.watches, o.gc_log, o.virtual_threads, o.internals, o.verify);
}

void RunOptions(const std::string& text) {
  agent::Options options;
  try {
    options = agent::ParseOptions(text);
  } catch (const std::invalid_argument& refusal) {
    const std::string line = refusal.what();
    return Require(line.starts_with("bad option '") && line.size() < 400 &&
                       std::ranges::none_of(line, [](unsigned char c) { return std::iscntrl(c); }),
                   line);
  }
  Require(options.memory_bytes >= 5 << 20 && options.memory_bytes <= 100 << 20);
  Require(options.other_waits_ms >= 0 && options.other_waits_ms <= 3'600'000);
  Require((options.events.on & options.events.off) == 0 &&
          (options.events.named() & kWatchKinds) == 0);
  Require(!options.dir.empty() &&
          options.dir.size() + sizeof(kAgentSocketName) <= sizeof(sockaddr_un::sun_path));
  Require(options.name.size() <= 256 && options.labels.size() <= 32);
  for (const std::string& label : options.labels) Require(label.find(':') - 1 < label.size());
  if (options.labels.size() <= 16)
    Require(AllButLabels(agent::ParseOptions(text + "," + text)) == AllButLabels(options));
}

Inputs OptionSeeds(const Session& /*session*/) {
  return {"name=a shop,label=zone:a,dir=/run/jvmtap,daemon-uid=1000,memory=32",
          "waits=5,waits=off,owners=off,enable=class-load,disable=gc-pause",
          "watches=on,gc-log=off,virtual-threads=on,internals=off,verify=on"};
}

const bool kOptions = AddTarget("options", {RunOptions, OptionSeeds});

}  // namespace
}  // namespace jvmtap::fuzz
