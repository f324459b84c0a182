#include "agent/options.h"

#include <sys/un.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "proto/conventions.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kMaxOptionBytes = 256;
constexpr size_t kMaxLabels = 32;

[[noreturn]] void Refuse(std::string_view option, const std::string& cure) {
  std::string shown(option.substr(0, 60));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  throw std::invalid_argument("bad option '" + shown + "': " + cure);
}

bool Switch(std::string_view option, std::string_view value) {
  if (value != "on" && value != "off") Refuse(option, "use on or off");
  return value == "on";
}

uint64_t Number(std::string_view option, std::string_view value, uint64_t least, uint64_t most) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error != std::errc() || end != value.end() || number < least || number > most) {
    Refuse(option,
           "use a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return number;
}

Kinds KindWithDefault(std::string_view option, std::string_view value) {
  const std::optional<Kind> kind = KindNamed(value);
  if (!kind || Has(kWatchKinds, *kind)) Refuse(option, "name one of " + NamesOf(~kWatchKinds));
  return Only(*kind);
}

void Apply(std::string_view option, Options& options) {
  const size_t equals = option.find('=');
  const std::string_view key = option.substr(0, equals);
  const std::string_view value = equals == std::string_view::npos ? "" : option.substr(equals + 1);
  if (option.size() > kMaxOptionBytes) Refuse(option, "it is longer than 256 bytes");
  if (value.empty()) Refuse(option, "write KEY=VALUE, with commas between options");
  if (key == "name") {
    options.name = value;
  } else if (key == "label") {
    const size_t colon = value.find(':');
    if (colon == 0 || colon == std::string_view::npos) Refuse(option, "write label=KEY:VALUE");
    if (options.labels.size() == kMaxLabels) Refuse(option, "there are more than 32 labels");
    options.labels.emplace_back(value);
  } else if (key == "dir") {
    options.dir = value;
  } else if (key == "daemon-uid") {
    options.daemon_uid = Number(option, value, 0, UINT32_MAX - 1);
  } else if (key == "memory") {
    options.memory_bytes = Number(option, value, 5, 100) << 20;
  } else if (key == "waits") {
    options.events.Set(Only(Kind::kOtherWait), value != "off");
    if (value != "off") options.other_waits_ms = Number(option, value, 0, 3'600'000);
  } else if (key == "owners") {
    options.events.Set(Only(Kind::kLockOwner), Switch(option, value));
  } else if (key == "enable" || key == "disable") {
    options.events.Set(KindWithDefault(option, value), key == "enable");
  } else if (key == "watches") {
    options.watches = Switch(option, value);
  } else if (key == "gc-log") {
    options.gc_log = Switch(option, value);
  } else if (key == "virtual-threads") {
    options.virtual_threads = Switch(option, value);
  } else if (key == "internals") {
    options.internals = Switch(option, value);
  } else if (key == "verify") {
    options.verify = Switch(option, value);
  } else {
    Refuse(option,
           "the options are name, label, dir, daemon-uid, memory, enable, disable, waits, owners, "
           "watches, gc-log, virtual-threads, internals and verify");
  }
}

}  // namespace

Options ParseOptions(std::string_view text) {
  Options options;
  options.dir = DefaultRunDirectory();
  while (!text.empty()) {
    const std::string_view option = text.substr(0, text.find(','));
    if (!option.empty()) Apply(option, options);
    text.remove_prefix(std::min(text.size(), option.size() + 1));
  }
  if (options.dir.size() + sizeof(kAgentSocketName) > sizeof(sockaddr_un::sun_path)) {
    Refuse("dir=" + options.dir, "a socket's path must be shorter than 108 bytes");
  }
  return options;
}

}  // namespace jvmtap::agent
