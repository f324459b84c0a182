// Clients that never read, never finish or come by the thousand.
#include <sys/resource.h>
#include <zlib.h>

#include <deque>

#include "jvmtap/v1/service.pb.h"
#include "test/e2e/peers/besieged.h"

namespace jvmtap::rig {
namespace {

using namespace std::string_literals;

// Just enough HTTP/2 to begin gRPC calls. It grants no window, so it is sent headers and trailers
// but never a reply.
class DeafClient {
 public:
  explicit DeafClient(const std::string& address) : socket(WireSocket::To(address)) {
    socket.Send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    SendFrame(kSettings, 0, 0, "\0\4\0\0\0\0"s);
  }

  // Without a request, the call stays open for one.
  void Call(const std::string& path, const std::optional<std::string>& request,
            const std::string& encoding = "identity") {
    std::string headers;
    for (const std::string& word :
         Words{":method", "POST", ":scheme", "http", ":path", path, ":authority", "localhost", "te",
               "trailers", "content-type", "application/grpc", "grpc-encoding", encoding}) {
      if (std::exchange(is_name_, !is_name_)) headers += '\0';
      headers += static_cast<char>(word.size()) + word;
    }
    SendFrame(kHeaders, kEndOfHeaders, stream_ += 2, headers);
    if (!request) return;
    const std::string message =
        static_cast<char>(encoding != "identity") + BigEndian(request->size()) + *request;
    constexpr size_t kLongestFrame = 16384;
    for (size_t at = 0; at < message.size(); at += kLongestFrame) {
      SendFrame(kData, at + kLongestFrame >= message.size() ? kEndOfStream : 0, stream_,
                message.substr(at, kLongestFrame));
    }
  }

  // gRPC sends the text of a status as it is.
  void AwaitStatus(const std::string& text) {
    Eventually("'" + text + "'",
               [&] { return absl::StrContains(received_ += socket.ReceiveReady(), text); });
  }

  WireSocket socket;

 private:
  static constexpr char kData = 0;
  static constexpr char kHeaders = 1;
  static constexpr char kSettings = 4;
  static constexpr char kEndOfStream = 1;
  static constexpr char kEndOfHeaders = 4;

  static std::string BigEndian(uint32_t number) { return LengthPrefix(htonl(number)); }
  void SendFrame(char type, char flags, uint32_t stream, const std::string& payload) const {
    socket.Send(BigEndian(payload.size()).substr(1) + type + flags + BigEndian(stream) + payload);
  }

  int stream_ = -1;
  bool is_name_ = true;
  std::string received_;
};

constexpr char kListJvms[] = "/jvmtap.v1.JvmtapService/ListJvms";

// Sets this process's limit on descriptors, which a daemon inherits.
void LimitDescriptors(rlim_t count) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(count, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
}

class BadClients : public Besieged {
 protected:
  static void SetUpTestSuite() { LimitDescriptors(1024); }

  void AwaitAnswer(const std::string& address) {
    Eventually("an answer at " + address, [&] {
      return Client(address).Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).ok();
    });
  }

  const std::string local = rig.dir() + kApiSocketName;
  const std::string remote = AddressOf(rig, "the API");
};

TEST_F(BadClients, OpenAThousandConnectionsToEachListener) {
  LimitDescriptors(RLIM_INFINITY);
  std::deque<WireSocket> idle;
  std::deque<DeafClient> deaf;
  for (int i = 0; i < 1100; ++i) {
    idle.push_back(WireSocket::To(rig.dir() + kAgentSocketName));
    idle.push_back(WireSocket::To(AddressOf(rig, "HTTP")));
    deaf.emplace_back(local);
    deaf.emplace_back(remote);
  }
  EXPECT_TRUE(MockAgent(rig.dir(), "newcomer").was_welcomed);
  AwaitAnswer(local);
  AwaitAnswer(remote);
  EXPECT_EQ(Get(UrlOf(rig, "/readyz")).status, 200);
  AwaitLog("closed an API connection of 127.0.0.1: it has 25");
  AwaitLog(absl::StrCat("closed an API connection of process ", getpid()));
  Eventually("the limits", [&] {
    using Entries = std::filesystem::directory_iterator;
    return std::distance(Entries(absl::StrCat("/proc/", rig.daemon().pid(), "/fd")), {}) <
           1024 + 2 * 256 + 128 + 64;
  });
  ExpectNeighbourServed();
  LimitDescriptors(1024);
}

TEST_F(BadClients, LeaveRepliesUnread) {
  // More calls than the listener has threads.
  std::deque<DeafClient> deaf;
  for (int client = 0; client < 3; ++client) {
    deaf.emplace_back(remote);
    for (int call = 0; call < 60; ++call) deaf.back().Call(kListJvms, "");
  }
  ExpectNeighbourServed();
  deaf.front().AwaitStatus("the reply was not taken within 2s (--max-reply-time)");
  AwaitAnswer(remote);
}

TEST_F(BadClients, TakeEveryStreamAndReadNone) {
  v1::WatchRequest request;
  request.mutable_jvms();
  const auto watch = [&] {
    return Client(remote).Stream<v1::WatchResponse>(request, [](const auto&) { return false; });
  };
  DeafClient deaf(remote);
  for (int call = 0; call < 3; ++call)
    deaf.Call("/jvmtap.v1.JvmtapService/Watch", request.SerializeAsString());
  deaf.AwaitStatus("2 streams are open");
  Eventually("a place for a client that reads", [&] { return watch().ok(); });
}

// It is the one call that takes a thread and needs no credential.
TEST_F(BadClients, KeepReflectionCallsOpen) {
  std::deque<DeafClient> deaf;
  for (int call = 0; call < 200; ++call) {
    deaf.emplace_back(remote).Call("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
                                   std::nullopt);
  }
  AwaitAnswer(remote);
  Eventually("the refusal", [&] {
    return std::ranges::any_of(deaf, [](const DeafClient& client) {
      return absl::StrContains(client.socket.ReceiveReady(), "at most 16 reflection calls");
    });
  });
  Eventually("the threads to end",
             [&] { return StatusBytes(rig.daemon().pid(), "Threads") >> 10 < 64; });
}

TEST_F(BadClients, SendARequestThatInflatesAThousandfold) {
  std::string zeros(1 << 20, '\0');
  std::string bomb(1 << 20, '\0');
  z_stream gzip{};
  ASSERT_EQ(deflateInit2(&gzip, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_RLE), Z_OK);
  gzip.next_out = reinterpret_cast<Bytef*>(bomb.data());
  gzip.avail_out = bomb.size();
  for (int megabytes = 110; megabytes > 0; --megabytes) {
    gzip.next_in = reinterpret_cast<Bytef*>(zeros.data());
    gzip.avail_in = zeros.size();
    deflate(&gzip, megabytes == 1 ? Z_FINISH : Z_NO_FLUSH);
  }
  bomb.resize(gzip.total_out);
  deflateEnd(&gzip);
  ASSERT_LT(bomb.size(), 128 << 10);
  for (const std::string& address : {local, remote}) {
    DeafClient client(address);
    client.Call(kListJvms, bomb, "gzip");
    client.AwaitStatus("Compression algorithm 'gzip' is disabled");
  }
}

TEST_F(BadClients, LeaveScrapesUnread) {
  Words labels;
  for (int i = 0; i < 32; ++i) labels.push_back(absl::StrFormat("key%d:%240d", i, i));
  std::deque<MockAgent> agents;
  size_t bytes = 0;
  while ((bytes = Get(UrlOf(rig, "/metrics")).body.size()) < 5 << 20) {
    for (int i = 0; i < 8; ++i) agents.emplace_back(rig.dir(), "wordy", labels);
  }
  std::deque<WireSocket> deaf;
  for (int i = 0; i < 24; ++i) {
    deaf.push_back(WireSocket::To(AddressOf(rig, "HTTP")));
    deaf.back().Send("GET /metrics HTTP/1.1\r\n\r\n");
  }
  EXPECT_GT(Get(UrlOf(rig, "/metrics")).body.size(), bytes / 2);
}

}  // namespace
}  // namespace jvmtap::rig
