#include "daemon/api/doorway.h"

#include <netinet/tcp.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

// Before Boost 1.74's headers, which use it without including it.
#include <utility>
//
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <map>
#include <thread>

#include "absl/strings/str_cat.h"
#include "daemon/access/tcp_acceptor.h"
#include "proto/descriptor.h"
#include "proto/pace.h"

namespace jvmtap::daemon {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Local = asio::local::stream_protocol;
using boost::system::error_code;

// For data that a peer does not acknowledge, behind which gRPC's pings would wait.
constexpr int kUnacknowledgedMs = 20'000;

ino_t InodeOf(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

// These set a socket up, and tell who is at its other end.

std::string Greet(tcp::socket& socket) {
  error_code ignored;
  std::ignore = socket.set_option(tcp::no_delay(true), ignored);
  setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &kUnacknowledgedMs,
             sizeof(kUnacknowledgedMs));
  return socket.remote_endpoint(ignored).address().to_string();
}

std::string Greet(Local::socket& socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return absl::StrCat("process ", peer.pid);
}

// The connections that gRPC has been given. It closes them without notice, so each is known by its
// inode as well.
class Guests {
 public:
  void Add(int fd, std::string peer) {
    if (guests_.size() >= Doorway::kMaxConnections)
      std::erase_if(guests_, [](const Guest& guest) { return InodeOf(guest.fd) != guest.inode; });
    if (guests_.size() >= Doorway::kMaxConnections) SendOneAway();
    guests_.push_back({fd, InodeOf(fd), std::move(peer)});
  }

 private:
  struct Guest {
    int fd;
    ino_t inode;
    std::string peer;
  };

  // One of middle age: behind a proxy all have one address, and the oldest may carry a long stream
  // while the newest have yet to be answered.
  void SendOneAway() {
    std::map<std::string_view, std::vector<ptrdiff_t>> places;
    for (ptrdiff_t i = 0; i < std::ssize(guests_); ++i) places[guests_[i].peer].push_back(i);
    const std::vector<ptrdiff_t>& most = std::ranges::max_element(places, {}, [](const auto& of) {
                                           return of.second.size();
                                         })->second;
    const auto guest = guests_.begin() + most[most.size() / 2];
    // Through a copy, since the number may be reused at any moment.
    const Descriptor copy(fcntl(guest->fd, F_DUPFD_CLOEXEC, 0));
    if (InodeOf(copy.get()) == guest->inode) shutdown(copy.get(), SHUT_RDWR);
    if (const auto more = log_.TakeLine()) {
      spdlog::warn("closed an API connection of {}: it has {} of the {} that may be open{}",
                   guest->peer, most.size(), guests_.size(), *more);
    }
    guests_.erase(guest);
  }

  // Oldest first.
  std::vector<Guest> guests_;
  Pace log_{1, std::chrono::seconds(1)};
};

template <typename Protocol>
class DoorwayOn final : public Doorway {
 public:
  explicit DoorwayOn(const HostPort& address) : acceptor_(ListenOn(io_, address)) {}
  explicit DoorwayOn(const std::string& path) : acceptor_(io_, Local::endpoint(path)) {}
  ~DoorwayOn() override { io_.stop(); }

  int port() const override {
    if constexpr (std::is_same_v<Protocol, tcp>) return acceptor_.local_endpoint().port();
    return 0;
  }

  void Open(std::function<void(int, int)> take) override {
    take_ = std::move(take);
    Accept();
    thread_ = std::jthread([this] { io_.run(); });
  }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, Protocol::socket socket) {
      if (error) {
        retry_.expires_after(std::chrono::milliseconds(100));
        return retry_.async_wait([this](error_code) { Accept(); });
      }
      std::ignore = socket.native_non_blocking(true, error);
      guests_.Add(socket.native_handle(), Greet(socket));
      take_(acceptor_.native_handle(), socket.release());
      Accept();
    });
  }

  asio::io_context io_{1};
  Protocol::acceptor acceptor_;
  asio::steady_timer retry_{io_};
  Guests guests_;
  std::function<void(int, int)> take_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Doorway>> Doorway::Bind(const std::string& address) {
  try {
    const std::optional<HostPort> remote = HostPort::Parse(address);
    if (!remote) return std::make_unique<DoorwayOn<Local>>(address.substr(address.find(':') + 1));
    return std::make_unique<DoorwayOn<tcp>>(*remote);
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address, ": ", error.code().message()));
  }
}

}  // namespace jvmtap::daemon
