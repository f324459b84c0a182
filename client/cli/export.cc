#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/cli/bundles.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "proto/bundle_name.h"

namespace jvmtap::cli {
namespace {

absl::Status RunExport(const Invocation& invocation) {
  const v1::TimeRange range = invocation.Range("--since", "--until");
  v1::GetStatusRequest request;
  request.set_jvm(invocation.Value("JVM"));
  const auto status = invocation.Call<v1::GetStatusResponse>(request);
  if (!status.ok()) return status.status();
  if (invocation.Value("--output") == "-") {
    if (isatty(STDOUT_FILENO) != 0)
      throw UsageError("a bundle is binary: send it to a file, as in > incident.jvmtap");
    return StreamBundle(Client(invocation.server), status->jvm().id(), range, std::cout);
  }
  const std::string path = invocation.Has("--output")
                               ? invocation.Value("--output")
                               : BundleName(status->jvm().name(), status->jvm().id());
  if (std::filesystem::exists(path))
    return absl::AlreadyExistsError(path + " exists: choose another --output, or remove it");
  const absl::StatusOr<int64_t> bytes =
      WriteBundle(Client(invocation.server), status->jvm().id(), range, path);
  if (!bytes.ok()) return bytes.status();
  invocation.Print({absl::StrCat("Wrote ", render::Printable(path), " (", render::Bytes(*bytes),
                                 "). Any command reads it with --bundle.\n"),
                    {{{"file"}, {"size", render::Unit::kBytes}}, {{path, *bytes}}},
                    false,
                    {}},
                   status->jvm(), nullptr);
  return absl::OkStatus();
}

}  // namespace

Command ExportCommand() {
  return {"export",
          "Write a JVM's history to one file, a bundle, to attach to a ticket",
          {SinceOption(),
           UntilOption(),
           {"--output", "FILE",
            "Where to, or - for standard output; otherwise a new file here, named after the JVM"},
           JvmArgument()},
          "  jvmtap export shop --since 03:00 --until 03:30 --output incident.jvmtap\n  jvmtap "
          "--bundle incident.jvmtap diagnose\n",
          RunExport};
}

}  // namespace jvmtap::cli
