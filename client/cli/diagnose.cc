#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/diagnose.pb.h"

namespace jvmtap::cli {
namespace {

std::string FindingText(size_t rank, const v1::Finding& finding) {
  using render::Printable;
  std::string text = absl::StrCat("\n", rank, ". ", Printable(finding.title()), "\n   cost  ",
                                  Printable(finding.cost()), "\n");
  const char* label = "   why   ";
  for (const std::string& line : finding.evidence())
    absl::StrAppend(&text, std::exchange(label, "         "), Printable(line), "\n");
  return absl::StrCat(text, "   try   ", Printable(finding.advice()), "\n   more  ",
                      Printable(finding.command()), "\n");
}

// CSV has only the findings, so for it the rest goes in notes.
render::Report DiagnosisReport(const v1::DiagnoseResponse& reply, bool for_csv) {
  const int count = reply.findings_size();
  render::Report report{
      absl::StrCat(
          Title(reply.jvm()), ": ",
          count == 0 ? "nothing found" : absl::StrCat(count, count == 1 ? " finding" : " findings"),
          " in ", render::Span(reply.range()), "\n"),
      {{{"rank", render::Unit::kNumber},
        {"kind"},
        {"severity", render::Unit::kNumber},
        {"title"},
        {"cost"},
        {"evidence"},
        {"advice"},
        {"command"}},
       {}},
      false,
      {}};
  if (reply.has_ending() && for_csv) report.notes.push_back(reply.ending().text());
  if (reply.has_ending())
    absl::StrAppend(&report.text, "Its last data is from ", render::Time(reply.ending().time()),
                    "; ", render::Printable(reply.ending().text()), ".\n");
  for (const v1::Finding& finding : reply.findings()) {
    report.table.rows.push_back({std::ssize(report.table.rows) + 1,
                                 absl::AsciiStrToLower(absl::StripPrefix(
                                     v1::FindingKind_Name(finding.kind()), "FINDING_KIND_")),
                                 finding.severity(), finding.title(), finding.cost(),
                                 absl::StrJoin(finding.evidence(), "; "), finding.advice(),
                                 finding.command()});
    report.text += FindingText(report.table.rows.size(), finding);
  }
  report.text += "\nNot checked\n";
  for (const v1::Feature& feature : reply.not_checked()) {
    const std::string line = absl::StrCat(absl::StrReplaceAll(feature.name(), {{"_", " "}}), ": ",
                                          feature.unavailable());
    absl::StrAppend(&report.text, "  ", render::Printable(line), "\n");
    if (for_csv) report.notes.push_back("not checked: " + line);
  }
  return report;
}

absl::Status RunDiagnose(const Invocation& invocation) {
  v1::DiagnoseRequest request;
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_range() = invocation.Range("--since", "--until");
  const auto reply = invocation.Call<v1::DiagnoseResponse>(request);
  if (!reply.ok()) return reply.status();
  render::Report report = DiagnosisReport(*reply, invocation.format == render::Format::kCsv);
  if (!invocation.Has("--since") &&
      render::LengthNs(reply->range()) > absl::ToInt64Nanoseconds(absl::Hours(1)))
    report.notes.emplace_back("a short incident is lost in so long a range: try --since 10m");
  invocation.Print(report, *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command DiagnoseCommand() {
  return {
      "diagnose",
      "Say what is wrong, worst first, and how a JVM ended",
      {SinceOption(), UntilOption(), JvmArgument()},
      "  jvmtap diagnose shop --since 10m\n  jvmtap diagnose shop --since 03:10 --until 03:15\n",
      RunDiagnose};
}

}  // namespace jvmtap::cli
