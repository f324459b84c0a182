#include "client/cli/lock_comparison.h"

#include <re2/re2.h>

#include <map>

#include "client/fleet/lock_sum.h"
#include "client/pages/lock_pages.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

class Generaliser {
 public:
  // The rows added up, less what differs between two runs of much the same code.
  v1::QueryLocksResponse Sum(v1::QueryLocksResponse& reply) {
    for (v1::LockRow& row : *reply.mutable_rows()) {
      if (row.has_lock()) row.mutable_lock()->set_class_name(General(row.lock().class_name()));
      if (row.has_waiter()) Generalise(*row.mutable_waiter());
      if (row.has_owner()) Generalise(*row.mutable_owner());
    }
    fleet::LockSum sum;
    sum.Add(reply);
    return sum.Result(SIZE_MAX);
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
  std::map<std::string, v1::LockRow> by_keys;
  const v1::QueryLocksResponse before = generaliser.Sum(*other);
  for (const v1::LockRow& row : before.rows()) {
    v1::LockRow& compared = by_keys[fleet::LockSum::KeyOf(row)];
    compared.set_compared_count(row.count());
    compared.set_compared_total_ns(row.total_ns());
    compared.MergeFromString(fleet::LockSum::KeyOf(row));
  }
  v1::QueryLocksResponse now = generaliser.Sum(*reply);
  for (v1::LockRow& row : *now.mutable_rows()) {
    v1::LockRow& compared = by_keys[fleet::LockSum::KeyOf(row)];
    row.set_compared_count(compared.compared_count());
    row.set_compared_total_ns(compared.compared_total_ns());
    compared = std::move(row);
  }

  std::vector<v1::LockRow> rows;
  rows.reserve(by_keys.size());
  for (auto& [keys, row] : by_keys) rows.push_back(std::move(row));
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
