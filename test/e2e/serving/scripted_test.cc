// Cases that a real JVM cannot be made to produce at will, on calls that the test answers itself.

#include "absl/synchronization/notification.h"
#include "client/pages/lock_pages.h"
#include "daemon/api/api_server.h"
#include "daemon/metrics/lock_series.h"
#include "jvmtap/v1/service.pb.h"
#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {
namespace {

class ScriptedApi : public ::testing::Test {
 protected:
  Client Start(absl::Duration longest_stream = absl::Seconds(1)) {
    server = *daemon::ApiServer::Start("127.0.0.1:0", credentials.get(),
                                       {calls, gate, {1, longest_stream}});
    return Client(absl::StrCat("127.0.0.1:", server->port()));
  }

  daemon::Calls calls;
  daemon::Gate gate{calls, 1};
  const std::unique_ptr<daemon::Credentials> credentials = *daemon::Credentials::Load({});
  std::unique_ptr<daemon::ApiServer> server;
};

TEST_F(ScriptedApi, APageIsRefusedRatherThanCut) {
  std::atomic<uint32_t> held = 10'000;
  calls.Add<v1::ListJvmsRequest, v1::ListJvmsResponse>([&](const auto& request, auto& reply) {
    for (uint32_t i = 0; i < std::min<uint32_t>(held, request.page_size()); ++i) reply.add_jvms();
    if (held > request.page_size()) reply.set_next_page_token("more");
    return absl::OkStatus();
  });
  const Client client = Start();
  v1::ListJvmsRequest request;
  request.set_page_size(UINT32_MAX);
  EXPECT_EQ(client.Call<v1::ListJvmsResponse>(request).value().jvms_size(), 10'000);
  ++held;
  EXPECT_THAT(client.Call<v1::ListJvmsResponse>(request).status().ToString(),
              HasSubstr("RESOURCE_EXHAUSTED: over TCP a page has at most 10000"));
  request.set_page_size(10'000);
  EXPECT_EQ(client.Call<v1::ListJvmsResponse>(request).value().next_page_token(), "more");
}

TEST_F(ScriptedApi, LocksThatFitNoPageComeAsAStream) {
  calls.Add<v1::QueryLocksRequest, v1::QueryLocksResponse>([](const auto&, auto& reply) {
    reply.set_next_page_token("more");
    return absl::OkStatus();
  });
  calls.AddStreaming<v1::StreamLocksRequest>([](const auto&, daemon::ReplyStream& replies) {
    v1::StreamLocksResponse next;
    next.mutable_part()->add_rows();
    return replies.Write(next) && replies.Write(next) ? absl::OkStatus() : absl::CancelledError("");
  });
  v1::QueryLocksRequest request;
  request.set_page_size(UINT32_MAX);
  EXPECT_EQ(QueryAllLocks(Start(kPatience), request).value().rows_size(), 2);
}

TEST_F(ScriptedApi, AnImpatientClientGivesUpOnASilentStream) {
  calls.AddStreaming<v1::WatchRequest>([](const auto&, daemon::ReplyStream& replies) {
    replies.Write(v1::WatchResponse());
    replies.Sleep(absl::Hours(1));
    return absl::OkStatus();
  });
  const absl::Status status =
      Client(Start(kPatience).address(), absl::Milliseconds(100))
          .Impatient()
          .Stream<v1::WatchResponse>(v1::WatchRequest(), [](const auto&) { return true; });
  EXPECT_THAT(status.ToString(), HasSubstr("did not answer within 100ms"));
}

TEST_F(ScriptedApi, AClientThatStopsReadingLosesItsStream) {
  absl::Notification ended;
  calls.AddStreaming<v1::WatchRequest>([&](const auto&, daemon::ReplyStream& replies) {
    v1::WatchResponse reply;
    reply.mutable_jvms()->set_next_page_token(std::string(1 << 20, 'x'));
    while (replies.Write(reply)) {
    }
    ended.Notify();
    return absl::OkStatus();
  });
  const absl::Status status =
      Start().Stream<v1::WatchResponse>(v1::WatchRequest(), [&](const auto&) {
        Eventually("the end of the call", [&] {
          server->CancelStalledCalls();
          return ended.HasBeenNotified();
        });
        return true;
      });
  EXPECT_TRUE(absl::IsCancelled(status)) << status;
}

// One thread waits all the time for one class of lock, in buckets whose width changes.
TEST(LockSeries, CountsEachSecondOnceWhenBucketsMergeOrTheClockSteps) {
  int64_t start = 1'000'000;
  int64_t width = 1;
  int64_t uptime = 0;
  int64_t covered = 0;
  daemon::Calls calls;
  const auto answer = [&](const auto& request, v1::QueryLocksResponse& reply) {
    const int64_t since =
        std::max<int64_t>(0, request.range().since().seconds() - start) / width * width;
    covered = std::min(uptime, ((request.range().until().seconds() - start) / width + 1) * width);
    reply.mutable_range()->mutable_since()->set_seconds(start + since);
    reply.mutable_range()->mutable_until()->set_seconds(start + covered);
    reply.mutable_total()->set_total_ns((covered - since) * 1'000'000'000);
    *reply.add_rows() = reply.total();
    reply.mutable_rows(0)->mutable_lock()->set_class_name("Ledger");
    return absl::OkStatus();
  };
  calls.Add<v1::QueryLocksRequest, v1::QueryLocksResponse>(answer);
  calls.Add<v1::BatchQueryLocksRequest, v1::BatchQueryLocksResponse>(
      [&](const auto& batch, auto& replies) {
        for (int i = 0; i < batch.queries_size(); ++i)
          answer(batch, *replies.add_replies()).IgnoreError();
        return absl::OkStatus();
      });
  daemon::LockSeries locks;
  for (int scrape = 1; scrape <= 12; ++scrape) {
    uptime += 15;
    width = scrape == 4 ? 4 : scrape == 5 ? 8 : 1;
    start += scrape == 8 ? -3600 : scrape == 10 ? 7 : 0;
    v1::Jvm jvm;
    jvm.mutable_start_time()->set_seconds(start);
    jvm.mutable_uptime()->set_seconds(uptime);
    daemon::Exposition out;
    {
      daemon::JvmSeries series(out, jvm, 100);
      locks.AddTotals(calls, jvm, scrape, series);
      locks.AddDetail(series.room(), scrape, series);
    }
    const Samples samples = ParseSamples(out.Text());
    EXPECT_EQ(samples.at("jvmtap_lock_wait_seconds_sum"), covered) << scrape;
    EXPECT_EQ(samples.at("jvmtap_lock_class_wait_seconds_total/Ledger"), covered) << scrape;
  }
}

}  // namespace
}  // namespace jvmtap::rig
