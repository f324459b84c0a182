// jvmtap: parses the command line and runs one command.
#include <grpc/support/log.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "absl/synchronization/mutex.h"
#include "client/cli/bundles.h"
#include "client/cli/command.h"
#include "client/cli/fleet_commands.h"
#include "client/render/text.h"
#include "proto/conventions.h"

namespace jvmtap::cli {
namespace {

void Declare(const Command& command, CLI::App& parent) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  app.footer("Examples:\n" + command.examples +
             "\nSee jvmtap --help for --server, --dir and --format.");
  for (const Option& option : command.options) {
    const bool positional = !option.name.starts_with("--");
    if (!positional && option.value.empty()) {
      app.add_flag(option.name, option.help);
      continue;
    }
    CLI::Option& declared = *app.add_option(option.name, option.help)->type_name(option.value);
    if (option.repeats && positional) declared.expected(-1)->allow_extra_args();
    if (option.repeats) declared.take_all();
  }
  for (const Command& subcommand : command.subcommands) Declare(subcommand, app);
}

// The innermost command that was named. Fills in its options.
const Command& Chosen(const std::vector<Command>& commands, const CLI::App& parent,
                      Invocation& invocation) {
  const CLI::App& app = *parent.get_subcommands().front();
  const Command& command = *std::ranges::find(commands, app.get_name(), &Command::name);
  if (!app.get_subcommands().empty()) {
    if (!app.parse_order().empty())
      throw UsageError("the JVM comes after '" + app.get_subcommands().front()->get_name() + "'");
    return Chosen(command.subcommands, app, invocation);
  }
  for (const Option& option : command.options) {
    invocation.options[option.name] = app.get_option(option.name)->results();
  }
  return command;
}

// Respelled if the command asks for it, and last word first.
std::vector<std::string> ForParser(const std::vector<Command>& commands,
                                   std::vector<std::string> words) {
  // Options before the command take a value, but for one.
  size_t at = 0;
  while (at < words.size() && words[at].starts_with("--"))
    at += words[at].find('=') == std::string::npos && words[at] != "--trust-network" ? 2 : 1;
  const auto command =
      at < words.size() ? std::ranges::find(commands, words[at], &Command::name) : commands.end();
  if (command != commands.end() && command->respell) command->respell(words);
  std::ranges::reverse(words);
  return words;
}

void DeclareServerOptions(CLI::App& app, Invocation& invocation) {
  app.add_option("--server", invocation.server_values,
                 "A daemon's HOST:PORT or socket, a name with many addresses, or a file with one "
                 "on each line; may be repeated")
      ->type_name("ADDRESS")
      ->allow_extra_args(false);
  invocation.timeout = absl::Seconds(10);
  const auto set_timeout = [&invocation](const std::string& text) {
    if (!absl::ParseDuration(text, &invocation.timeout) ||
        invocation.timeout <= absl::ZeroDuration() || invocation.timeout > absl::Hours(24))
      throw UsageError("--timeout: '" + text + "' is not a duration such as 3s, of up to a day");
  };
  app.add_option_function<std::string>("--timeout", set_timeout,
                                       "How long to wait for answers; 10s by default")
      ->type_name("DURATION");
  Credentials& paths = invocation.credentials;
  app.add_option("--token-file", paths.token, "Send the token in this file")->type_name("FILE");
  app.add_option("--tls-ca", paths.tls_ca, "Use TLS, and trust these authorities")
      ->type_name("FILE");
  app.add_option("--tls-cert", paths.tls_cert, "Use TLS, and show this client certificate")
      ->type_name("FILE");
  app.add_option("--tls-key", paths.tls_key, "The key of that certificate")->type_name("FILE");
  app.add_option("--tls-server-name", paths.tls_server_name,
                 "Use TLS, and expect this name in daemons' certificates")
      ->type_name("NAME");
  app.add_flag("--trust-network", paths.trust_network,
               "Let the token leave this machine without TLS, as in a mesh");
}

absl::Status Execute(const Command& command, bool has_dir, const std::string& bundle,
                     Invocation& invocation) {
  if (invocation.server_values.empty()) {
    // Nothing about servers may keep an application from starting.
    const char* preset = has_dir || command.name == "run" ? nullptr : std::getenv("JVMTAP_SERVER");
    invocation.server_values = {
        preset != nullptr && *preset != '\0' ? preset : "unix:" + invocation.dir + kApiSocketName};
  }
  const absl::StatusOr<Credentials> credentials = ReadCredentials(invocation.credentials);
  if (!credentials.ok()) throw UsageError(std::string(credentials.status().message()));
  invocation.credentials = *credentials;
  const absl::StatusOr<std::vector<Server>> servers = invocation.FindServers();
  if (!servers.ok()) throw UsageError(std::string(servers.status().message()));
  invocation.servers = *servers;
  invocation.server = servers->front();
  // Each daemon takes a descriptor. With one, the limit stays, for a JVM that would inherit it.
  if (rlimit files{}; servers->size() > 1 && getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const bool compares = invocation.options.contains("--against") && invocation.Has("--against");
  if ((!command.takes_many_servers || compares) && bundle.empty()) {
    if (absl::Status status = ChooseServer(command, invocation); !status.ok()) return status;
  }
  BundleDaemon bundles;
  if (absl::Status status = bundles.Serve(bundle, invocation); !status.ok()) return status;
  return command.run(invocation);
}

int Fail(int exit_status, std::string_view message) {
  std::fprintf(stderr, "jvmtap: %s\n", render::Printable(message).c_str());
  return exit_status;
}

int Main(int argc, char** argv) {
  std::vector<Command> commands = {
      RunCommand(),       PsCommand(),      DiagnoseCommand(),   TopCommand(),      StatusCommand(),
      CountersCommand(),  StatCommand(),    SafepointsCommand(), GcCommand(),       LocksCommand(),
      DeadlocksCommand(), ThreadsCommand(), MemoryCommand(),     ExportCommand(),   EventsCommand(),
      WatchCommand(),     AttachCommand(),  DashboardCommand(),  CopyAgentCommand()};
  std::ranges::for_each(commands, AddFleetForm);
  const std::map<std::string, render::Format> formats = {
      {"table", render::Format::kTable}, {"json", render::Format::kJson},
      {"csv", render::Format::kCsv},     {"folded", render::Format::kFolded},
      {"html", render::Format::kFolded}, {"pprof", render::Format::kPprof}};
  Invocation invocation;
  invocation.dir = DefaultRunDirectory();
  std::string format = "table";

  CLI::App app("Tells why a JVM is slow or growing.", "jvmtap");
  app.set_version_flag("--version", kVersion);
  DeclareServerOptions(app, invocation);
  std::string bundle;
  app.add_option("--bundle", bundle, "Read this file of jvmtap export, with no daemon")
      ->type_name("FILE")
      ->excludes("--server");
  app.add_option("--dir", invocation.dir, "The daemon's run directory")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--format", format, "table, json or csv; for stacks also folded, html and pprof")
      ->type_name("FORMAT")
      ->check(CLI::IsMember(formats).description(""));
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return render::Printable(error.what()) + "\nRun with --help for more information.\n";
  });
  app.fallthrough()->require_subcommand(0, 1);
  for (const Command& command : commands) Declare(command, app);
  app.footer(
      "Start with:\n  jvmtap run -- java -jar app.jar\n  jvmtap locks\nEach command has --help "
      "with examples.");

  try {
    // What follows "--" is another program's command line, which must arrive untouched.
    char** const end = argv + argc;
    char** const separator = std::find(argv, end, std::string_view("--"));
    app.parse(ForParser(commands, {argv + 1, separator}));
    if (app.get_subcommands().empty()) {
      std::fputs(app.help().c_str(), stderr);
      return 2;
    }
    const Command& command = Chosen(commands, app, invocation);
    if (separator != end) {
      if (command.options.empty() || command.options.back().name.starts_with("--"))
        throw UsageError("nothing may follow --");
      std::vector<std::string>& rest = invocation.options[command.options.back().name];
      rest.insert(rest.end(), separator + 1, end);
    }
    invocation.format = formats.at(format);
    invocation.html = format == "html";
    if (invocation.WantsStacks() && !command.has_folded_format) {
      throw UsageError(command.name + " has no stacks for --format " + format);
    }
    const absl::Status status =
        Execute(command, app.count("--dir") > 0 || !bundle.empty(), bundle, invocation);
    if (!status.ok()) return Fail(1, std::string(status.message()));
    return std::ferror(stdout) == 0 ? 0 : Fail(1, "cannot write the answer");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const UsageError& error) {
    return Fail(2, error.what());
  }
}

}  // namespace
}  // namespace jvmtap::cli

int main(int argc, char** argv) {
  // Debian builds abseil with this on, which slows every lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Failures are reported once, in the user's terms.
  gpr_set_log_function([](gpr_log_func_args*) {});
  try {
    return jvmtap::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    return jvmtap::cli::Fail(1, error.what());
  }
}
