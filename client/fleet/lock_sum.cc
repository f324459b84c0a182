#include "client/fleet/lock_sum.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <vector>

#include "proto/lambda_names.h"

namespace jvmtap::fleet {
namespace {

void DropLambdaSuffix(v1::Frame& frame) {
  frame.set_class_name(std::string(WithoutLambdaSuffix(frame.class_name())));
}

void DropLambdaSuffixes(v1::Party& party) {
  if (party.has_frame()) DropLambdaSuffix(*party.mutable_frame());
  if (!party.has_stack()) return;
  for (v1::Frame& frame : *party.mutable_stack()->mutable_frames()) DropLambdaSuffix(frame);
}

}  // namespace

std::string LockSum::KeyOf(const v1::LockRow& row) {
  v1::LockRow key;
  if (row.has_lock()) *key.mutable_lock() = row.lock();
  if (row.has_waiter()) DropLambdaSuffixes(*key.mutable_waiter() = row.waiter());
  if (row.has_owner()) DropLambdaSuffixes(*key.mutable_owner() = row.owner());
  key.set_holding(row.holding());
  key.set_folded(row.folded());
  return key.SerializeAsString();
}

void LockSum::Figures::Add(const v1::LockRow& row) {
  tally.Merge(Tally(row.histogram(), row.total_ns(), row.max_ns()));
  count += row.count();
  in_progress += row.in_progress();
  samples += row.samples();
}

void LockSum::Figures::WriteTo(v1::LockRow& row) const {
  row.set_count(count);
  row.set_in_progress(in_progress);
  row.set_samples(samples);
  row.set_total_ns(tally.total_ns());
  row.set_p50_ns(tally.PercentileNs(0.5));
  row.set_p99_ns(tally.PercentileNs(0.99));
  row.set_max_ns(tally.max_ns());
}

void LockSum::Add(const v1::QueryLocksResponse& reply) {
  if (!reply.has_range()) return;
  if (!heading_.has_range()) *heading_.mutable_range() = reply.range();
  v1::TimeRange& range = *heading_.mutable_range();
  if (reply.range().since() < range.since()) *range.mutable_since() = reply.range().since();
  if (reply.range().until() > range.until()) *range.mutable_until() = reply.range().until();
  heading_.set_sampled(heading_.sampled() || reply.sampled());
  heading_.set_undecided_ns(heading_.undecided_ns() + reply.undecided_ns());
  heading_.set_pinned_ns(heading_.pinned_ns() + reply.pinned_ns());
  heading_.set_set_aside_ns(heading_.set_aside_ns() + reply.set_aside_ns());
  total_.Add(reply.total());

  v1::LockRow overflow;
  overflow.set_folded(true);
  for (const v1::LockRow& row : reply.rows()) {
    const std::string key = KeyOf(row);
    rows_[rows_.size() < max_rows_ || rows_.contains(key) ? key : KeyOf(overflow)].Add(row);
  }
}

v1::QueryLocksResponse LockSum::Result(size_t page_size) const {
  v1::QueryLocksResponse result = heading_;
  total_.WriteTo(*result.mutable_total());
  result.set_row_count(rows_.size());
  std::vector<const decltype(rows_)::value_type*> sorted;
  sorted.reserve(rows_.size());
  for (const auto& row : rows_) sorted.push_back(&row);
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto* row) { return row->second.tally.total_ns(); });
  if (sorted.size() > page_size) {
    sorted.resize(page_size);
    result.set_next_page_token(std::to_string(page_size));
  }
  for (const auto* entry : sorted) {
    v1::LockRow& row = *result.add_rows();
    row.ParseFromString(entry->first);
    entry->second.WriteTo(row);
  }
  return result;
}

}  // namespace jvmtap::fleet
