// What the commands share when they are about many JVMs: choosing those, asking them all at once,
// and showing the outliers and who did not answer.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include "client/cli/command.h"
#include "client/fleet/fleet.h"
#include "client/pages/lock_pages.h"
#include "jvmtap/v1/fleet.pb.h"

namespace jvmtap::cli {

// A number by which JVMs are compared.
struct FleetFigure {
  // Its name in FleetMember.
  std::string Key() const;
  void Set(v1::FleetMember& member, int64_t value) const {
    (*member.mutable_figures())[Key()] = value;
  }

  render::Column column;
  // An excess over the peers that is too small to matter; 0 if the figure makes no outliers.
  int64_t least_excess = 0;
};

class FleetQuery {
 public:
  // JVMs are sorted by the first figure. `choose` narrows what the command line selects.
  FleetQuery(const Invocation& invocation, std::vector<FleetFigure> figures,
             fleet::Fleet::Choose choose)
      : invocation_(invocation), figures_(std::move(figures)), choose_(std::move(choose)) {}

  // Sends the request for each JVM, and hands the replies to `take` one at a time. Fails only if
  // nothing answers.
  template <typename Reply, typename Request>
  absl::Status Ask(const Request& request,
                   const std::function<void(const Reply&, v1::FleetMember&)>& take) {
    return Gather([&](const Client& client, v1::FleetMember& member) {
      Request own = request;
      own.set_jvm(member.jvm().id());
      absl::StatusOr<Reply> reply;
      if constexpr (std::is_same_v<Reply, v1::QueryLocksResponse>) {
        reply = QueryAllLocks(client, own);
      } else {
        reply = client.Call<Reply>(own);
      }
      const std::scoped_lock lock(mutex_);
      if (reply.ok()) take(*reply, member);
      return reply.status();
    });
  }
  absl::Status Gather(const std::function<absl::Status(const Client&, v1::FleetMember&)>& ask);

  v1::FleetReport& report() { return report_; }
  // Such as "12 JVMs on 12 of 14 servers".
  std::string Subject() const;
  // Such as "shop 1a2b3c4d (shop-5d8f)", with its pod or else its server.
  std::string NameOf(const std::string& id) const;
  // Who is left out, and what qualifies the members' figures.
  std::vector<std::string> Notes() const;
  // Prints what all JVMs come to, and then the worst of them; with --per-jvm, each of them instead.
  void Print(render::Report merged) const;

 private:
  void Rank();
  render::Table MemberTable(size_t limit) const;

  const Invocation& invocation_;
  std::vector<FleetFigure> figures_;
  fleet::Fleet::Choose choose_;
  std::mutex mutex_;
  v1::FleetReport report_;
};

// Chooses the JVMs that lived between --since and --until.
fleet::Fleet::Choose RunsInRange(const Invocation& invocation);
// `amount` for each second of the range.
int64_t AmountPerSecond(int64_t amount, const v1::TimeRange& range);

}  // namespace jvmtap::cli
