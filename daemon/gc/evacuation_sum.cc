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
  sum.set_busiest_worker_ns(sum.busiest_worker_ns() + other.busiest_worker_ns());
  sum.set_mean_worker_ns(sum.mean_worker_ns() + other.mean_worker_ns());
  for (int i = 0; i < other.workers_size(); ++i)
    AddFields(other.workers(i),
              i < sum.workers_size() ? *sum.mutable_workers(i) : *sum.add_workers());
}

void EvacuationSum::Add(const v1::Evacuation& evacuation, const Cohorts& expected) {
  AddFigures(evacuation);
  // Pause by pause, since G1 varies the number of workers, and which of them is the busiest.
  int64_t busiest_ns = 0;
  int64_t all_ns = 0;
  for (const v1::GcWorker& worker : evacuation.workers()) {
    const int64_t busy_ns = worker.root_scan_ns() + worker.remembered_set_ns() + worker.copy_ns();
    busiest_ns = std::max(busiest_ns, busy_ns);
    all_ns += busy_ns;
  }
  figures_.set_busiest_worker_ns(figures_.busiest_worker_ns() + busiest_ns);
  figures_.set_mean_worker_ns(figures_.mean_worker_ns() +
                              all_ns / std::max(1, evacuation.workers_size()));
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
  if (out.mean_worker_ns() > 0) {
    out.set_worker_imbalance(static_cast<double>(out.busiest_worker_ns()) /
                                 static_cast<double>(out.mean_worker_ns()) -
                             1);
  }
  return out;
}

}  // namespace jvmtap::daemon
