#include "absl/strings/str_cat.h"
#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

class Summaries : public Scripted {
 protected:
  void Line(int64_t ms, const std::string& rest) {
    absl::StrAppend(agent.frame.mutable_log(), "[", kStartNs + ms * kMs, "ns]", rest, "\n");
  }
  void Young(int64_t ms, int id) {
    Line(ms,
         absl::StrCat("[gc,plab] GC(", id, ") Young other allocation: x, direct allocated: 8B"));
    Line(ms, absl::StrCat("[gc] GC(", id, ") Pause Young (Normal) (Why) 30M->10M(64M) 1.0ms"));
  }
  // The threshold and the humongous regions of each young pause, newest first.
  std::vector<std::pair<int, int64_t>> Seen() {
    agent.Send(900 * kMs);
    v1::GetGcResponse reply;
    EXPECT_EQ(calls.Call(v1::GetGcRequest(), reply), absl::OkStatus());
    std::vector<std::pair<int, int64_t>> seen;
    for (const v1::GcPause& pause : reply.pauses()) {
      if (!pause.has_evacuation()) continue;
      seen.emplace_back(pause.evacuation().tenuring_threshold(),
                        pause.evacuation().humongous_regions_allocated());
    }
    return seen;
  }
};

TEST_F(Summaries, OfOtherPausesGiveTheirHumongousRegionsToTheNextYoungOne) {
  Line(100, "[gc] GC(0) Pause Remark 30M->10M(64M) 1.0ms");
  Line(101, "[gc,summary] 3 15 0");
  Young(200, 1);
  Line(201, "[gc,summary] 4 7 64");
  Young(300, 2);
  Line(301, "[gc,summary] 0 6 64");
  EXPECT_EQ(Seen(), (std::vector<std::pair<int, int64_t>>{{6, 0}, {7, 7}}));
}

TEST_F(Summaries, AheadOfAnAsynchronousLogAreNotShiftedByOneThatIsMissing) {
  Line(201, "[gc,summary] 0 2 64");
  Line(301, "[gc,summary] 5 3 64");
  for (const int id : {1, 2, 3}) Young(int64_t{id} * 100, id);
  using testing::Pair;
  EXPECT_THAT(Seen(), testing::ElementsAre(Pair(3, 5), Pair(2, 0), testing::_));
}

}  // namespace
}  // namespace jvmtap::daemon
