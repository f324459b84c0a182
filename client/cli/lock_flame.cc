#include "client/cli/lock_flame.h"

#include <algorithm>
#include <optional>

#include "client/cli/lock_keys.h"
#include "client/dashboard/flame_tree.h"
#include "client/render/text.h"
#include "jvmtap/v1/service.pb.h"

namespace jvmtap::cli {
namespace {

using dashboard::FlameTree;

// Turns the parts of a stream into stacks without spelling out any frame twice.
class StackReader {
 public:
  StackReader(const v1::QueryLocksRequest& request, FlameTree& tree) : tree_(tree) {
    for (const int key : request.group_by()) keys_.push_back(static_cast<v1::LockKey>(key));
    std::ranges::stable_partition(
        keys_, [](v1::LockKey key) { return KeyColumn(key).unit != render::Unit::kStack; });
  }

  // False if a row has a frame that the table lacks.
  bool Read(const v1::StreamLocksResponse& next) {
    for (const v1::Frame& frame : next.frames())
      table_.push_back(tree_.IndexOf(render::FrameText(frame)));
    for (int i = 0; i < next.part().rows_size(); ++i) {
      const v1::LockRow& row = next.part().rows(i);
      const v1::RowFrames& numbers =
          i < next.row_frames_size() ? next.row_frames(i) : v1::RowFrames::default_instance();
      path_.clear();
      for (const v1::LockKey key : keys_) {
        if (key == v1::LOCK_KEY_WAITER_STACK && !numbers.waiter().empty()) {
          if (!AppendNumbered(row.waiter().stack(), numbers.waiter())) return false;
        } else if (key == v1::LOCK_KEY_OWNER_STACK && !numbers.owner().empty()) {
          if (!AppendNumbered(row.owner().stack(), numbers.owner())) return false;
        } else {
          AppendSpelled(KeyCell(key, row));
        }
      }
      tree_.Add({path_, row.total_ns()});
    }
    return true;
  }

 private:
  void AppendSpelled(render::Cell cell) {
    for (const std::string& name : render::FoldedFrames({std::move(cell)}))
      path_.push_back(tree_.IndexOf(name));
  }

  bool AppendNumbered(const v1::Stack& stack,
                      const google::protobuf::RepeatedField<uint32_t>& numbers) {
    if (std::ranges::max(numbers) >= table_.size()) return false;
    // Without its frames, a truncated stack is just the mark.
    if (stack.truncated()) AppendSpelled(render::StackLines(stack));
    std::transform(numbers.rbegin(), numbers.rend(), std::back_inserter(path_),
                   [&](uint32_t number) { return table_[number]; });
    return true;
  }

  FlameTree& tree_;
  std::vector<v1::LockKey> keys_;
  std::vector<FlameTree::NameIndex> table_;
  std::vector<FlameTree::NameIndex> path_;
};

// Returns the answer without its rows.
absl::StatusOr<v1::QueryLocksResponse> StreamStacks(const Client& client,
                                                    const v1::QueryLocksRequest& query,
                                                    FlameTree& tree) {
  v1::StreamLocksRequest request;
  *request.mutable_query() = query;
  request.set_frame_table(true);
  StackReader reader(query, tree);
  std::optional<v1::QueryLocksResponse> first;
  bool is_sound = true;
  absl::Status status = client.Impatient().Stream<v1::StreamLocksResponse>(
      request, [&](const v1::StreamLocksResponse& next) {
        if (!first) first.emplace(next.part()).clear_rows();
        return is_sound = reader.Read(next);
      });
  if (!is_sound) return absl::DataLossError("the daemon's answer has a frame that it did not name");
  if (!status.ok()) return status;
  if (!first) return absl::DataLossError("the daemon's answer is empty");
  return *std::move(first);
}

}  // namespace

absl::StatusOr<std::string> FlameJson(const Client& client, const v1::QueryLocksRequest& request) {
  FlameTree tree;
  const absl::StatusOr<v1::QueryLocksResponse> reply = StreamStacks(client, request, tree);
  if (!reply.ok()) return reply.status();
  return tree.Json();
}

absl::StatusOr<v1::QueryLocksResponse> QueryStacks(const Client& client,
                                                   const v1::QueryLocksRequest& request,
                                                   render::Table& stacks) {
  FlameTree tree;
  absl::StatusOr<v1::QueryLocksResponse> reply = StreamStacks(client, request, tree);
  stacks.columns = {{"total", render::Unit::kNanoseconds}, {"stack", render::Unit::kStack}};
  for (const auto& [frames, weight] : tree.stacks()) {
    std::vector<std::string> lines(frames.size());
    std::transform(frames.rbegin(), frames.rend(), lines.begin(),
                   [&](FlameTree::NameIndex name) -> const auto& { return tree.names()[name]; });
    stacks.rows.emplace_back(1, weight).emplace_back(std::move(lines));
  }
  return reply;
}

std::string FlamePage(const render::Report& report) {
  FlameTree tree;
  for (const std::vector<render::Cell>& row : report.table.rows) {
    FlameTree::Stack stack{{}, std::get<int64_t>(row.front())};
    for (const std::string& name : render::FoldedFrames(row))
      stack.frames.push_back(tree.IndexOf(name));
    tree.Add(std::move(stack));
  }
  return tree.Html(report.text.substr(0, report.text.find('\n')), report.notes);
}

}  // namespace jvmtap::cli
