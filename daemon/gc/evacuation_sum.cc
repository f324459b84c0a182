#include "daemon/gc/evacuation_sum.h"

#include <algorithm>

namespace jvmtap::daemon {
namespace {

// For messages that consist of int64 fields.
void AddFields(const google::protobuf::Message& part, google::protobuf::Message& sum) {
  const google::protobuf::Reflection& reflection = *sum.GetReflection();
  for (int i = 0; i < sum.GetDescriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = sum.GetDescriptor()->field(i);
    reflection.SetInt64(&sum, field,
                        reflection.GetInt64(sum, field) + reflection.GetInt64(part, field));
  }
}

}  // namespace

void EvacuationSum::AddFigures(const v1::Evacuation& other) {
  v1::Evacuation& sum = figures_;
  if (other.has_tenuring_threshold()) sum.set_tenuring_threshold(other.tenuring_threshold());
  if (other.has_promoted_bytes())
    sum.set_promoted_bytes(sum.promoted_bytes() + other.promoted_bytes());
  if (other.has_to_survivor()) AddFields(other.to_survivor(), *sum.mutable_to_survivor());
  if (other.has_to_old()) AddFields(other.to_old(), *sum.mutable_to_old());
  sum.set_failures(sum.failures() + other.failures());
  if (other.has_humongous_regions_allocated()) {
    sum.set_humongous_regions_allocated(sum.humongous_regions_allocated() +
                                        other.humongous_regions_allocated());
  }
  for (int i = 0; i < other.workers_size(); ++i)
    AddFields(other.workers(i),
              i < sum.workers_size() ? *sum.mutable_workers(i) : *sum.add_workers());
}

void EvacuationSum::Add(const v1::Evacuation& evacuation, const Cohorts& expected) {
  AddFigures(evacuation);
  tables_ += evacuation.has_tenuring_threshold() ? 1 : 0;
  for (const auto& [age, bytes] : expected) ages_[age].expected_bytes += bytes;
  for (const v1::Age& age : evacuation.ages()) {
    ages_[age.age()].bytes += age.bytes();
    if (expected.contains(age.age())) ages_[age.age()].survived_bytes += age.bytes();
  }
}

void EvacuationSum::Absorb(const EvacuationSum& newer) {
  AddFigures(newer.figures_);
  tables_ += newer.tables_;
  for (const auto& [age, sum] : newer.ages_) {
    ages_[age].bytes += sum.bytes;
    ages_[age].survived_bytes += sum.survived_bytes;
    ages_[age].expected_bytes += sum.expected_bytes;
  }
}

void EvacuationSum::Encode(store::v1::Collections& stored) const {
  *stored.mutable_evacuation() = figures_;
  stored.set_age_tables(tables_);
  for (const auto& [age, sum] : ages_) {
    for (const int64_t number : {int64_t{age}, sum.bytes, sum.survived_bytes, sum.expected_bytes})
      stored.add_ages(number);
  }
}

void EvacuationSum::Decode(const store::v1::Collections& stored) {
  figures_ = stored.evacuation();
  tables_ = stored.age_tables();
  for (Column numbers(stored.ages()); !numbers.empty();) {
    AgeSum& sum = ages_[static_cast<int>(numbers.Next())];
    sum = {numbers.Next(), numbers.Next(), numbers.Next()};
  }
}

v1::Evacuation EvacuationSum::Describe() const {
  v1::Evacuation out = figures_;
  for (const auto& [age, sum] : ages_) {
    v1::Age& row = *out.add_ages();
    row.set_age(age);
    row.set_bytes(sum.bytes / std::max<int64_t>(tables_, 1));
    if (sum.expected_bytes > 0)
      row.set_survival(static_cast<double>(sum.survived_bytes) /
                       static_cast<double>(sum.expected_bytes));
  }
  double all_ns = 0;
  double most_ns = 0;
  for (const v1::GcWorker& worker : out.workers()) {
    const auto busy_ns =
        static_cast<double>(worker.root_scan_ns() + worker.remembered_set_ns() + worker.copy_ns());
    all_ns += busy_ns;
    most_ns = std::max(most_ns, busy_ns);
  }
  if (all_ns > 0) out.set_worker_imbalance(most_ns * out.workers_size() / all_ns - 1);
  return out;
}

}  // namespace jvmtap::daemon
