// A bundle, as its message with nothing compressed, so that changes get past the checksums. It is
// refused with a cause, or it can be queried and exported again.
#include "daemon/history/compression.h"
#include "daemon/history/database.h"
#include "test/fuzz/examined_daemon.h"

namespace jvmtap::fuzz {
namespace {

std::string Recoded(store::v1::Bundle bundle, std::string (*recode)(std::string_view)) {
  for (auto& [name, data] : *bundle.mutable_documents()) data = recode(data);
  for (auto* rows : {bundle.mutable_buckets(), bundle.mutable_dictionaries()}) {
    for (store::v1::Row& row : *rows) row.set_data(recode(row.data()));
  }
  std::string bytes;
  google::protobuf::io::StringOutputStream stream(&bytes);
  {
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    bundle.SerializeToCodedStream(&coded);
  }
  return bytes;
}

void RunBundle(const std::string& input) {
  store::v1::Bundle bundle;
  // What is no such message is taken for the file itself.
  const std::string file = bundle.ParseFromString(input)
                               ? absl::StrCat("jvmtap bundle ", daemon::kHistoryFormat, "\n",
                                              daemon::Compress(Recoded(bundle, daemon::Compress)))
                               : input;
  ExaminedDaemon daemon;
  const absl::Status status = OpenBundleOf(file, daemon.registry);
  Require(daemon.registry.List().size() == (status.ok() ? 1 : 0));
  if (!status.ok()) return Require(absl::StrContains(status.message(), "/proc/self/fd/"));
  daemon.Examine();
  daemon.Export().IgnoreError();
}

Inputs BundleSeeds(const Session& session) {
  ExaminedDaemon daemon;
  for (wire::v1::AgentFrame frame : session) {
    frame.clear_instance_id();
    frame.clear_sequence();
    Require(daemon.Receive(frame.SerializeAsString()));
    if (!frame.perf_data().empty()) daemon.history->Tick();
  }
  v1::ImportBaselineRequest baseline;
  baseline.set_label("named");
  baseline.set_text(daemon::ScriptedNmtDetail());
  // It is kept, though the reply says that it is not on a disk.
  daemon.calls.Call<v1::ImportBaselineResponse>(baseline).IgnoreError();
  const std::string file = daemon.Export().value();
  return {file, Recoded(daemon::ParseStored<store::v1::Bundle>(
                            daemon::Decompress(file.substr(file.find('\n') + 1))),
                        daemon::Decompress)};
}

const bool kBundle = AddTarget("bundle", {RunBundle, BundleSeeds, true});

}  // namespace
}  // namespace jvmtap::fuzz
