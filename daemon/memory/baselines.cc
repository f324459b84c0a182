#include "daemon/memory/baselines.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "daemon/series/stored_forms.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxLabelBytes = 128;
constexpr ptrdiff_t kMaxBaselines = 1000;
constexpr size_t kMaxDetailBytes = 64 << 20;
constexpr char kLatestKey[] = "memory/latest";
constexpr char kAutomaticTakenKey[] = "memory/automatic";
constexpr char kAutomaticPrefix[] = "memory/baseline/";
const std::string kNamedPrefix = std::string(Documents::kKept) + "memory/baseline/";
const std::string kDetailPrefix = std::string(Documents::kKept) + "memory/detail/";

v1::Baseline DecodeBaseline(const std::string* encoded) {
  return encoded != nullptr ? ParseStored<v1::Baseline>(*encoded) : v1::Baseline();
}

}  // namespace

v1::Baseline Baselines::Latest() const { return DecodeBaseline(documents_.Find(kLatestKey)); }

void Baselines::SetLatest(const v1::Baseline& figures) {
  documents_.Put(kLatestKey, figures.SerializeAsString());
}

const std::string* Baselines::Encoded(const std::string& label) const {
  const std::string* named = documents_.Find(kNamedPrefix + label);
  return named != nullptr ? named : documents_.Find(kAutomaticPrefix + label);
}

absl::Status Baselines::CheckLabel(const std::string& label) const {
  if (label.empty() || label.size() > kMaxLabelBytes)
    return absl::InvalidArgumentError("a baseline's label must have 1 to 128 bytes");
  if (Encoded(label) != nullptr)
    return absl::AlreadyExistsError(
        absl::StrCat("there is already a baseline '", label, "': choose another label"));
  if (std::ranges::distance(documents_.WithPrefix(kNamedPrefix)) >= kMaxBaselines)
    return absl::ResourceExhaustedError(
        "this JVM has 1,000 baselines, which is the limit: delete some");
  return absl::OkStatus();
}

absl::Status Baselines::Add(const v1::Baseline& baseline, const v1::MemoryDetail& detail) {
  if (absl::Status status = CheckLabel(baseline.label()); !status.ok()) return status;
  if (size_t bytes = detail.ByteSizeLong(); bytes != 0) {
    for (const auto& [key, encoded] : documents_.WithPrefix(kDetailPrefix)) bytes += encoded.size();
    if (bytes > kMaxDetailBytes) {
      return absl::ResourceExhaustedError(
          "this JVM's baselines would have over 64 MB of sites and classes: delete some");
    }
    documents_.Put(kDetailPrefix + baseline.label(), detail.SerializeAsString());
  }
  documents_.Put(kNamedPrefix + baseline.label(), baseline.SerializeAsString());
  return absl::OkStatus();
}

void Baselines::AddAutomatic(const v1::Baseline& baseline) {
  if (documents_.Find(kAutomaticTakenKey) != nullptr) return;
  documents_.Put(kAutomaticTakenKey, baseline.label());
  if (Encoded(baseline.label()) == nullptr)
    documents_.Put(kAutomaticPrefix + baseline.label(), baseline.SerializeAsString());
}

absl::Status Baselines::Delete(const std::string& label) {
  absl::Status status = Find(label).status();
  for (const std::string& prefix : {kNamedPrefix, kDetailPrefix, std::string(kAutomaticPrefix)})
    documents_.Erase(prefix + label);
  return status;
}

absl::StatusOr<v1::Baseline> Baselines::Find(const std::string& label) const {
  if (const std::string* encoded = Encoded(label)) return DecodeBaseline(encoded);
  std::string labels;
  for (const v1::Baseline& baseline : List()) {
    if (labels.size() < 1000)
      absl::StrAppend(&labels, labels.empty() ? "there are " : ", ", baseline.label());
  }
  return absl::NotFoundError(
      absl::StrCat("no baseline '", label.substr(0, kMaxLabelBytes),
                   "': ", labels.empty() ? "take one with jvmtap memory baseline" : labels));
}

std::string Baselines::DetailOf(const std::string& label) const {
  const std::string* encoded = documents_.Find(kDetailPrefix + label);
  return encoded != nullptr ? *encoded : "";
}

std::vector<v1::Baseline> Baselines::List() const {
  std::vector<v1::Baseline> all;
  for (const std::string& prefix : {std::string(kAutomaticPrefix), kNamedPrefix}) {
    for (const auto& [key, encoded] : documents_.WithPrefix(prefix))
      all.push_back(DecodeBaseline(&encoded));
  }
  std::ranges::stable_sort(all, {}, [](const v1::Baseline& baseline) {
    return google::protobuf::util::TimeUtil::TimestampToNanoseconds(baseline.time());
  });
  return all;
}

}  // namespace jvmtap::daemon
