#include "client/cli/lock_comparison.h"

#include <re2/re2.h>

#include <map>

#include "client/pages/lock_pages.h"
#include "client/render/text.h"
#include "proto/tally.h"

namespace jvmtap::cli {
namespace {

class Generaliser {
 public:
  // The row's keys, less what differs between two runs of much the same code.
  v1::LockRow KeysOf(const v1::LockRow& row) {
    v1::LockRow keys;
    keys.set_holding(row.holding());
    keys.set_folded(row.folded());
    if (row.has_lock()) {
      keys.mutable_lock()->set_class_name(General(row.lock().class_name()));
      keys.mutable_lock()->set_kind(row.lock().kind());
    }
    if (row.has_waiter()) Generalise(*keys.mutable_waiter() = row.waiter());
    if (row.has_owner()) Generalise(*keys.mutable_owner() = row.owner());
    return keys;
  }

 private:
  const std::string& General(const std::string& name) {
    static const RE2 kNumbered(
        R"((\$\$Lambda|^lambda\$.*|\$Proxy|Generated\w*Accessor|LambdaForm\$\w+|\$\$\w*CGLIB\$)(?:\$?\d+|\$[0-9a-f]+|/\w+)+$)",
        RE2::Latin1);
    static const RE2 kDigits(R"(\$?\d*$)", RE2::Latin1);
    const auto [known, is_new] = names_.try_emplace(name, name);
    if (is_new && RE2::Replace(&known->second, kNumbered, R"(\1)"))
      RE2::Replace(&known->second, kDigits, "");
    return known->second;
  }
  void Generalise(v1::Frame& frame) {
    frame.clear_line();
    frame.set_class_name(General(frame.class_name()));
    frame.set_method(General(frame.method()));
  }
  void Generalise(v1::Party& party) {
    if (party.has_frame()) Generalise(*party.mutable_frame());
    if (!party.has_stack()) return;
    for (v1::Frame& frame : *party.mutable_stack()->mutable_frames()) Generalise(frame);
  }

  std::map<std::string, std::string> names_;
};

struct ComparedRow {
  v1::LockRow row;
  Tally tally;
};

}  // namespace

absl::StatusOr<v1::QueryLocksResponse> CompareLocks(const Client& client,
                                                    v1::QueryLocksRequest request,
                                                    const std::string& against) {
  for (const int key : request.group_by()) {
    if (key == v1::LOCK_KEY_LOCK || key == v1::LOCK_KEY_WAITER_THREAD ||
        key == v1::LOCK_KEY_OWNER_THREAD)
      return absl::InvalidArgumentError(
          "two JVMs share no lock objects or threads: group by lock-class or by pool");
  }
  const size_t limit = request.page_size();
  const v1::TimeRange other_range = request.compared_range();
  request.clear_compared_range();
  request.set_page_size(UINT32_MAX);
  request.set_histograms(true);
  auto reply = QueryAllLocks(client, request);
  if (!reply.ok()) return reply;
  request.set_jvm(against);
  *request.mutable_range() = other_range;
  auto other = QueryAllLocks(client, request);
  if (!other.ok()) return other;
  if (!reply->has_range() || !other->has_range())
    return absl::OutOfRangeError("a range lies outside its JVM's life");

  Generaliser generaliser;
  std::map<std::string, ComparedRow> by_keys;
  const auto merged = [&](const v1::LockRow& row) -> ComparedRow& {
    v1::LockRow keys = generaliser.KeysOf(row);
    std::string encoded = keys.SerializeAsString();
    return by_keys.try_emplace(std::move(encoded), ComparedRow{std::move(keys), {}}).first->second;
  };
  for (const v1::LockRow& row : reply->rows()) {
    auto& [sum, tally] = merged(row);
    tally.Merge({row.histogram(), row.total_ns(), row.max_ns()});
    sum.set_count(sum.count() + row.count());
    sum.set_samples(sum.samples() + row.samples());
    sum.set_in_progress(sum.in_progress() + row.in_progress());
  }
  for (const v1::LockRow& row : other->rows()) {
    v1::LockRow& sum = merged(row).row;
    sum.set_compared_count(sum.compared_count() + row.count());
    sum.set_compared_total_ns(sum.compared_total_ns() + row.total_ns());
  }

  std::vector<v1::LockRow> rows;
  for (auto& [keys, compared] : by_keys) {
    v1::LockRow& row = rows.emplace_back(std::move(compared.row));
    row.set_total_ns(compared.tally.total_ns());
    row.set_p50_ns(compared.tally.PercentileNs(0.5));
    row.set_p99_ns(compared.tally.PercentileNs(0.99));
    row.set_max_ns(compared.tally.max_ns());
  }
  const double scale = static_cast<double>(render::LengthNs(reply->range())) /
                       static_cast<double>(render::LengthNs(other->range()) + 1);
  std::ranges::stable_sort(rows, std::greater(), [&](const v1::LockRow& row) {
    return std::abs(static_cast<double>(row.total_ns()) -
                    scale * static_cast<double>(row.compared_total_ns()));
  });
  reply->set_row_count(rows.size());
  if (rows.size() > limit) reply->set_next_page_token(std::to_string(limit));
  reply->mutable_rows()->Assign(
      rows.begin(), rows.begin() + static_cast<ptrdiff_t>(std::min(limit, rows.size())));
  *reply->mutable_compared_range() = other->range();
  reply->mutable_total()->clear_histogram();
  reply->mutable_total()->set_compared_count(other->total().count());
  reply->mutable_total()->set_compared_total_ns(other->total().total_ns());
  return reply;
}

}  // namespace jvmtap::cli
