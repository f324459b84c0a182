#include "daemon/ingest/agent_listener.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <atomic>
#include <thread>

#include "absl/strings/str_cat.h"
#include "daemon/ingest/agent_connection.h"
#include "proto/descriptor.h"

namespace jvmtap::daemon {
namespace {

namespace asio = boost::asio;
using Protocol = asio::local::stream_protocol;
using boost::system::error_code;

constexpr size_t kMaxConnections = 1024;
// Besides agent.sock, each JVM that was attached to may have a socket of its own.
constexpr int kMaxDoors = 256;
constexpr int kMaxConnectionsPerDoor = 4;
constexpr std::chrono::seconds kDoorPatience(15);

// What all listening sockets share.
struct Shared {
  AgentConnections connections;
  std::atomic<bool> accepting{true};
  int doors = 0;
};

// The descriptor that comes with the next bytes, if any. The bytes stay unread.
Descriptor PeekDescriptor(int socket) {
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &part, 1, control.data(), CMSG_LEN(sizeof(int)), 0};
  int fd = -1;
  if (recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == 1) {
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (header != nullptr && header->cmsg_type == SCM_RIGHTS)
      std::memcpy(&fd, CMSG_DATA(header), sizeof(fd));
  }
  return Descriptor(fd);
}

// A listening socket. Lives as long as it accepts.
class Door : public std::enable_shared_from_this<Door> {
 public:
  // One that was handed over serves one JVM, and closes when that stays away.
  Door(Shared& shared, Protocol::acceptor acceptor, bool is_handed_over)
      : shared_(shared), is_handed_over_(is_handed_over), acceptor_(std::move(acceptor)) {
    ++shared_.doors;
  }
  Door(const Door&) = delete;
  Door& operator=(const Door&) = delete;
  ~Door() { --shared_.doors; }

  void Open() {
    Accept();
    if (is_handed_over_) CloseWhenIdle(false);
  }
  void Close() { acceptor_ = Protocol::acceptor(acceptor_.get_executor()); }

 private:
  int64_t connections() const { return place_.use_count() - 1; }

  void Accept() {
    if (!acceptor_.is_open()) return;
    acceptor_.async_accept([this, self = shared_from_this()](error_code error,
                                                             Protocol::socket socket) {
      if (error == asio::error::operation_aborted) return;
      if (error) {
        shared_.connections.Log(spdlog::level::warn, "cannot accept an agent: " + error.message());
        pause_.expires_after(std::chrono::seconds(1));
        return pause_.async_wait([self](error_code) { self->Accept(); });
      }
      if (shared_.accepting && (!is_handed_over_ || connections() < kMaxConnectionsPerDoor) &&
          MakeRoom()) {
        std::make_shared<AgentConnection>(shared_.connections, std::move(socket), place_)
            ->Start([self](int fd) { return self->Adopt(PeekDescriptor(fd)); });
      }
      Accept();
    });
  }

  // So that connections which say nothing cannot keep an agent out.
  bool MakeRoom() const {
    AgentConnections& all = shared_.connections;
    if (all.open.size() < kMaxConnections) return true;
    AgentConnection& idlest = *std::ranges::min(all.open, {}, [](const AgentConnection* one) {
      return std::pair(one->is_agent(), one->heard());
    });
    const std::string full =
        absl::StrCat(kMaxConnections, " connections are open, which is the limit");
    if (idlest.is_agent() &&
        AgentConnection::Clock::now() - idlest.heard() < AgentConnection::kPatience) {
      all.Log(spdlog::level::warn, "turned an agent away: " + full);
      return false;
    }
    idlest.Close(full + ", and it was the idlest");
    return true;
  }

  // From jvmtap attach, for a JVM that cannot reach agent.sock.
  bool Adopt(const Descriptor& handed) {
    int is_listening = 0;
    socklen_t size = sizeof(is_listening);
    getsockopt(handed.get(), SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size);
    if (is_listening == 0 || is_handed_over_) return false;
    error_code error;
    Protocol::acceptor acceptor(pause_.get_executor());
    if (shared_.doors > kMaxDoors ||
        acceptor.assign(Protocol(), fcntl(handed.get(), F_DUPFD_CLOEXEC, 0), error)) {
      shared_.connections.Log(spdlog::level::warn,
                              "cannot take the socket of an attached JVM: there are too many");
    } else {
      std::make_shared<Door>(shared_, std::move(acceptor), true)->Open();
    }
    return true;
  }

  void CloseWhenIdle(bool was_idle) {
    idle_.expires_after(kDoorPatience);
    idle_.async_wait([self = shared_from_this(), was_idle](error_code) {
      was_idle && self->connections() == 0 ? self->Close()
                                           : self->CloseWhenIdle(self->connections() == 0);
    });
  }

  Shared& shared_;
  const bool is_handed_over_;
  // Each of its connections has a copy.
  const std::shared_ptr<void> place_ = std::make_shared<char>();
  Protocol::acceptor acceptor_;
  asio::steady_timer pause_{acceptor_.get_executor()};
  asio::steady_timer idle_{acceptor_.get_executor()};
};

class Listener final : public AgentListener {
 public:
  Listener(Registry& registry, bool mask_secrets, KindChanges defaults, int64_t max_memory_bytes)
      : shared_{{registry, mask_secrets, defaults, max_memory_bytes}},
        thread_([this] { io_.run(); }) {}
  // Every connection must go before its io_context does.
  ~Listener() override {
    io_.stop();
    thread_.join();
    shared_.connections.slow_lane.join();
    shared_.connections.for_slow_lane.clear();
  }

  absl::Status Listen(const std::string& path) override {
    try {
      Protocol::acceptor acceptor(io_, Protocol::endpoint(path));
      if (chmod(path.c_str(), 0660) != 0)
        return absl::ErrnoToStatus(errno, "cannot set the mode of " + path);
      asio::post(io_, [this, acceptor = std::move(acceptor)]() mutable {
        if (door_ != nullptr) door_->Close();
        door_ = std::make_shared<Door>(shared_, std::move(acceptor), false);
        door_->Open();
      });
      return absl::OkStatus();
    } catch (const boost::system::system_error& error) {
      return absl::UnavailableError(
          absl::StrCat("cannot listen on ", path, ": ", error.code().message()));
    }
  }

  void SetAccepting(bool accepting) override { shared_.accepting = accepting; }

 private:
  Shared shared_;
  asio::io_context io_;
  asio::executor_work_guard<asio::io_context::executor_type> work_{io_.get_executor()};
  std::shared_ptr<Door> door_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<AgentListener> AgentListener::Start(Registry& registry, bool mask_secrets,
                                                    KindChanges defaults,
                                                    int64_t max_memory_bytes) {
  return std::make_unique<Listener>(registry, mask_secrets, defaults, max_memory_bytes);
}

}  // namespace jvmtap::daemon
