#include "daemon/flags.h"

#include <CLI/CLI.hpp>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "proto/conventions.h"

namespace jvmtap::daemon {
namespace {

// `read` takes in the text, or returns false if that is not `expected`.
CLI::Option* AddParsed(CLI::App& app, const std::string& name, const std::string& type,
                       const std::string& help, const std::string& expected,
                       const std::function<bool(const std::string&)>& read) {
  const auto take = [=](const std::string& text) {
    if (!read(text)) throw CLI::ValidationError(name, "'" + text + "' is not " + expected);
  };
  return app.add_option_function<std::string>(name, take, help)->type_name(type);
}

CLI::Option* AddSize(CLI::App& app, const std::string& name, int64_t& bytes, int64_t least_mb,
                     const std::string& help) {
  return AddParsed(app, name, "SIZE", help,
                   "0 or a size of at least " + std::to_string(least_mb) + "M, such as 256M or 1Gi",
                   [&bytes, least_mb](std::string text) {
                     return CLI::AsSizeValue(/*kb_is_1000=*/false)(text).empty() &&
                            CLI::detail::lexical_cast(text, bytes) &&
                            (bytes == 0 || bytes >= least_mb << 20);
                   });
}

void AddDuration(CLI::App& app, const std::string& name, absl::Duration& duration,
                 const std::string& help) {
  AddParsed(app, name, "DURATION", help, "a duration such as 90s or 12h",
            [&duration](const std::string& text) {
              return absl::ParseDuration(text, &duration) && duration > absl::ZeroDuration();
            })
      ->default_str(absl::FormatDuration(duration));
}

void AddAddress(CLI::App& app, const std::string& name, std::optional<HostPort>& address,
                const std::string& help) {
  AddParsed(app, name, "HOST:PORT", help,
            "HOST:PORT, with an IP address, localhost or nothing for HOST",
            [&address](const std::string& text) {
              return (address = HostPort::Parse(text)).has_value();
            });
}

void AddLocalFlags(CLI::App& app, Flags& flags) {
  app.add_option("--dir", flags.dir, "The directory for agent.sock and api.sock")
      ->capture_default_str();
  app.add_option("--api-socket", flags.api_socket,
                 "Another place for api.sock, for when applications share --dir");
  AddParsed(app, "--discover", "all|none|under:PID", "Where to look for JVMs that have no agent",
            "all, none or under:PID",
            [&](const std::string& text) {
              int root = 0;
              const bool is_subtree = text.starts_with("under:") &&
                                      CLI::detail::lexical_cast(text.substr(6), root) && root > 0;
              flags.discover = text == "none" ? std::nullopt : std::optional(root);
              return is_subtree || text == "all" || text == "none";
            })
      ->default_str("all");
  for (const bool on : {true, false}) {
    const auto read_kind = [&flags, on](const std::string& name) -> std::string {
      const std::optional<Kind> kind = KindNamed(name);
      if (!kind || Has(kWatchKinds, *kind))
        return "'" + name + "' is not one of " + NamesOf(~kWatchKinds);
      flags.events.Set(Only(*kind), on);
      return "";
    };
    app.add_option(on ? "--enable-events" : "--disable-events")
        ->description(on ? "Kinds of event to turn on in every JVM; see jvmtap events"
                         : "Kinds of event to turn off in every JVM")
        ->delimiter(',')
        ->take_all()
        ->check(read_kind, "KIND,...");
  }
  app.add_flag("--show-secrets", flags.show_secrets,
               "Do not mask arguments and option values in counters");
  AddSize(app, "--max-memory", flags.max_memory_bytes, 32,
          "Give up detail to stay below this resident size");
}

void AddHistoryFlags(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("History");
  app.add_option("--data-dir", flags.history.data_dir,
                 "Where to keep it; by default data/ beside api.sock")
      ->type_name("DIR");
  AddSize(app, "--max-disk", flags.history.max_disk_bytes, HistoryOptions::kSmallestDiskBytes >> 20,
          "The most that it may take; with 0 a short one is kept in memory")
      ->default_str(std::to_string(flags.history.max_disk_bytes >> 20) + "M");
  app.add_option("--export-dir", flags.export_dir,
                 "Where to write a bundle when a JVM ends or the daemon stops")
      ->type_name("DIR");
  app.add_option("--bundle", flags.history.bundles, "Also serve the JVM in this file")
      ->type_name("FILE");
}

void AddRemoteFlags(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Remote access");
  AddAddress(app, "--listen", flags.listen, "Also serve the API on this address");
  CredentialOptions& files = flags.credentials;
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    return app.add_option(name, path, help)->type_name("FILE");
  };
  add_file("--tls-cert", files.certificate, "The daemon's certificate chain");
  add_file("--tls-key", files.key, "Its private key");
  add_file("--tls-client-ca", files.client_ca,
           "The authorities whose client certificates may read");
  app.add_option("--admin-client", files.admin_clients,
                 "A name in the client certificates that may also control")
      ->type_name("NAME")
      ->delimiter(',');
  add_file("--read-token-file", files.read_tokens, "Bearer tokens that may read");
  add_file("--admin-token-file", files.admin_tokens, "Bearer tokens that may also control");
  app.add_flag("--trust-network", flags.trust_network,
               "Serve beyond loopback without TLS or a credential, as in a mesh");

  app.option_defaults()->group("Limits");
  app.add_option("--max-pauses-per-minute", flags.max_pauses_per_minute,
                 "Calls that may pause one JVM")
      ->check(CLI::Range(0, 10'000))
      ->capture_default_str();
  app.add_option("--max-streams", flags.streams.at_once,
                 "Streaming calls at once, on each listener")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  AddDuration(app, "--max-stream-time", flags.streams.longest,
              "How long a streaming call may last");
  AddDuration(app, "--max-reply-time", flags.streams.reply_time,
              "How long a client may leave a reply unread");

  app.option_defaults()->group("Metrics");
  AddAddress(app, "--http", flags.http, "Serve /metrics, /healthz, /readyz and /debug/pprof/ here");
  AddParsed(app, "--jvm-metrics", "on|off", "Whether to export the jvm_* and process_* names",
            "on or off",
            [&](const std::string& text) {
              return (flags.metrics.standard_names = text == "on") || text == "off";
            })
      ->default_str("on");
  app.add_option("--max-series", flags.metrics.max_series, "Series for each JVM")
      ->check(CLI::Range(20, 100'000))
      ->capture_default_str();
}

void CheckTogether(const Flags& flags) {
  const CredentialOptions& files = flags.credentials;
  if (files.certificate.empty() != files.key.empty())
    throw CLI::ValidationError("--tls-cert and --tls-key need each other");
  if (!files.client_ca.empty() && !files.has_tls())
    throw CLI::ValidationError("--tls-client-ca needs --tls-cert and --tls-key");
  if (!files.admin_clients.empty() && files.client_ca.empty())
    throw CLI::ValidationError("--admin-client needs --tls-client-ca");
  if (flags.listen && !flags.listen->IsLoopback() && !flags.trust_network &&
      !(files.has_tls() && files.requires_credential())) {
    throw CLI::ValidationError(
        "--listen",
        flags.listen->host +
            " is not loopback, so it needs --tls-cert and --tls-key, and also --read-token-file, "
            "--admin-token-file or --tls-client-ca; or --trust-network if a mesh protects it");
  }
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) {
  Flags flags;
  flags.dir = DefaultRunDirectory();
  CLI::App app("Collects what jvmtap agents send and serves it over gRPC. Runs in the foreground.",
               "jvmtapd");
  AddLocalFlags(app, flags);
  AddHistoryFlags(app, flags);
  AddRemoteFlags(app, flags);
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    option->envname(
        "JVMTAP_" +
        absl::StrReplaceAll(absl::AsciiStrToUpper(option->get_lnames().front()), {{"-", "_"}}));
  }
  app.set_version_flag("--version", kVersion)->group("Options");
  try {
    app.parse(argc, argv);
    CheckTogether(flags);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (flags.api_socket.empty()) flags.api_socket = flags.dir + kApiSocketName;
  if (flags.history.data_dir.empty())
    flags.history.data_dir = std::filesystem::path(flags.api_socket).replace_filename("data");
  flags.history.max_memory_bytes = flags.max_memory_bytes;
  flags.history.mask_secrets = !flags.show_secrets;
  return flags;
}

}  // namespace jvmtap::daemon
