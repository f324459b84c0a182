#include "daemon/ingest/agent_listener.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <optional>
#include <thread>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "daemon/ingest/agent_stream.h"
#include "daemon/ingest/ingest_quota.h"
#include "proto/descriptor.h"

namespace jvmtap::daemon {
namespace {

namespace asio = boost::asio;
using Protocol = asio::local::stream_protocol;
using boost::system::error_code;

constexpr size_t kMaxUnsentBytes = 64 << 10;
constexpr size_t kMaxHandshakeBytes = 64 << 10;

// Besides agent.sock, each JVM that was attached to may have a socket of its own.
constexpr int kMaxConnections = 1024;
constexpr int kMaxDoors = 256;
constexpr int kMaxConnectionsPerDoor = 4;
constexpr std::chrono::seconds kHandshakePatience(10);
constexpr std::chrono::seconds kDoorPatience(15);

int64_t SteadyNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Adds one to a count while it lives.
class Counted {
 public:
  explicit Counted(int& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  int& count_;
};

// What all connections and listening sockets share.
struct Shared {
  Registry& registry;
  const bool mask_secrets;
  const KindChanges defaults;
  std::atomic<bool> accepting{true};
  int doors = 0;
  int connections = 0;
  int agents = 0;
};

// A listening socket. Lives as long as it accepts or has connections.
class Door : public std::enable_shared_from_this<Door> {
 public:
  // One that was handed over serves one JVM, and closes when that stays away.
  Door(Shared& shared, Protocol::acceptor acceptor, bool is_handed_over)
      : is_handed_over(is_handed_over), shared_(shared), acceptor_(std::move(acceptor)) {}

  void Open() {
    Accept();
    if (is_handed_over) CloseWhenIdle(false);
  }
  void Close() { acceptor_ = Protocol::acceptor(acceptor_.get_executor()); }

  const bool is_handed_over;
  int connections = 0;

 private:
  void Accept();
  void CloseWhenIdle(bool was_idle) {
    idle_.expires_after(kDoorPatience);
    idle_.async_wait([self = shared_from_this(), was_idle](error_code) {
      was_idle && self->connections == 0 ? self->Close()
                                         : self->CloseWhenIdle(self->connections == 0);
    });
  }

  Shared& shared_;
  const Counted counted_{shared_.doors};
  Protocol::acceptor acceptor_;
  asio::steady_timer pause_{acceptor_.get_executor()};
  asio::steady_timer idle_{acceptor_.get_executor()};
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

// Lives as long as a read, write or pause is pending.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, std::shared_ptr<Door> door, Protocol::socket socket)
      : shared_(shared), door_(std::move(door)), socket_(std::move(socket)) {}

  void Start() {
    const AgentLink link = [weak = weak_from_this(),
                            executor = socket_.get_executor()](const wire::v1::DaemonFrame& frame) {
      asio::post(executor, [weak, bytes = frame.SerializeAsString()] {
        if (const auto self = weak.lock()) self->Send(bytes);
      });
    };
    stream_.emplace(shared_.registry, link, shared_.mask_secrets);
    timer_.expires_after(kHandshakePatience);
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      const auto self = weak.lock();
      if (self && !error && !self->agent_) self->Close("it sent no handshake within 10 s");
    });
    socket_.async_wait(Protocol::socket::wait_read, [self = shared_from_this()](error_code) {
      const Descriptor handed = PeekDescriptor(self->socket_.native_handle());
      self->Adopt(handed) ? self->Close("") : self->ReadLength();
    });
  }

 private:
  // From jvmtap attach, for a JVM that cannot reach agent.sock.
  bool Adopt(const Descriptor& handed) {
    int is_listening = 0;
    socklen_t size = sizeof(is_listening);
    getsockopt(handed.get(), SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size);
    if (is_listening == 0 || door_->is_handed_over) return false;
    error_code error;
    Protocol::acceptor acceptor(socket_.get_executor());
    if (shared_.doors > kMaxDoors ||
        acceptor.assign(Protocol(), fcntl(handed.get(), F_DUPFD_CLOEXEC, 0), error)) {
      spdlog::warn("cannot take the socket of an attached JVM: there are too many");
    } else {
      std::make_shared<Door>(shared_, std::move(acceptor), true)->Open();
    }
    return true;
  }

  void ReadLength() {
    asio::async_read(socket_, asio::buffer(&length_, sizeof(length_)),
                     [self = shared_from_this()](error_code error, size_t) {
                       error ? self->Close("") : self->ReadFrame();
                     });
  }

  void ReadFrame() {
    if (length_ > wire::v1::LIMIT_AGENT_FRAME_BYTES) {
      return Close(absl::StrCat("a frame of ", length_, " bytes is over the limit of ",
                                wire::v1::LIMIT_AGENT_FRAME_BYTES));
    }
    if (!agent_ && length_ > kMaxHandshakeBytes) return Close("the first frame is not a handshake");
    frame_.resize(length_);
    asio::async_read(socket_, asio::buffer(frame_),
                     [self = shared_from_this()](error_code error, size_t) {
                       error ? self->Close("the connection ended within a frame") : self->Consume();
                     });
  }

  void Consume() {
    if (!stream_) return;
    const bool first = stream_->jvm() == nullptr;
    const int64_t before_ns = SteadyNs();
    const absl::Status status = stream_->Consume(frame_);
    if (first && stream_->jvm() != nullptr) {
      const v1::Jvm& jvm = stream_->jvm()->identity();
      peer_ = absl::StrCat(absl::Utf8SafeCHexEscape(jvm.name()), " (pid ", jvm.pid(), ", id ",
                           jvm.id().substr(0, 8), ")");
      spdlog::info("{} connected", peer_);
      agent_.emplace(shared_.agents);
      if (const std::string order = FlagsOrder(shared_.defaults).SerializeAsString();
          shared_.defaults.named() != 0) {
        // Behind the answer to the handshake, which has been posted.
        asio::post(socket_.get_executor(),
                   [self = shared_from_this(), order] { self->Send(order); });
      }
    }
    if (!status.ok()) return Close(std::string(status.message()));
    const int64_t now_ns = SteadyNs();
    const int64_t pause_ns = quota_.Spend(now_ns, now_ns - before_ns, shared_.agents);
    if (pause_ns == 0) return ReadLength();
    if (!std::exchange(was_over_quota_, true))
      spdlog::warn("{} sends more than its share; it is read more slowly, and counts what it drops",
                   peer_);
    timer_.expires_after(std::chrono::nanoseconds(pause_ns));
    timer_.async_wait([self = shared_from_this()](error_code) { self->ReadLength(); });
  }

  void Send(const std::string& frame) {
    if (unsent_.size() > kMaxUnsentBytes) return Close("it does not read its commands");
    const auto length = static_cast<uint32_t>(frame.size());
    unsent_.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(frame);
    if (sending_.empty()) Write();
  }

  void Write() {
    sending_ = std::exchange(unsent_, {});
    if (sending_.empty()) return;
    // After a failed write, the frames that the agent sent before it left are still to be read.
    asio::async_write(socket_, asio::buffer(sending_),
                      [self = shared_from_this()](error_code, size_t) { self->Write(); });
  }

  void Close(const std::string& fault) {
    if (!stream_) return;
    if (!fault.empty()) {
      spdlog::warn("closed the connection of {}: {}", peer_, fault);
    } else if (stream_->jvm() != nullptr) {
      spdlog::info("{} disconnected", peer_);
    }
    stream_.reset();
    agent_.reset();
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): it repeats `ignored`.
  }

  Shared& shared_;
  const std::shared_ptr<Door> door_;
  const Counted counted_{shared_.connections};
  const Counted counted_at_door_{door_->connections};
  // From the handshake on.
  std::optional<Counted> agent_;
  Protocol::socket socket_;
  asio::steady_timer timer_{socket_.get_executor()};
  IngestQuota quota_;
  bool was_over_quota_ = false;
  std::optional<AgentStream> stream_;
  std::string peer_ = "an unknown peer";
  uint32_t length_ = 0;
  std::string frame_;
  std::string sending_;
  std::string unsent_;
};

void Door::Accept() {
  if (!acceptor_.is_open()) return;
  acceptor_.async_accept(
      [this, self = shared_from_this()](error_code error, Protocol::socket socket) {
        if (error == asio::error::operation_aborted) return;
        if (error) {
          spdlog::warn("cannot accept an agent: {}", error.message());
          pause_.expires_after(std::chrono::seconds(1));
          return pause_.async_wait([self](error_code) { self->Accept(); });
        }
        if (shared_.accepting && shared_.connections < kMaxConnections &&
            (!is_handed_over || connections < kMaxConnectionsPerDoor))
          std::make_shared<Connection>(shared_, self, std::move(socket))->Start();
        Accept();
      });
}

class Listener final : public AgentListener {
 public:
  Listener(Registry& registry, bool mask_secrets, KindChanges defaults)
      : shared_{registry, mask_secrets, defaults}, thread_([this] { io_.run(); }) {}
  ~Listener() override { io_.stop(); }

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
                                                    KindChanges defaults) {
  return std::make_unique<Listener>(registry, mask_secrets, defaults);
}

}  // namespace jvmtap::daemon
