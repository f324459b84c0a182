#include "daemon/ingest/agent_listener.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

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

namespace jvmtap::daemon {
namespace {

namespace asio = boost::asio;
using Protocol = asio::local::stream_protocol;
using boost::system::error_code;

constexpr size_t kMaxUnsentBytes = 64 << 10;

// Lives as long as a read or write is pending.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Protocol::socket socket) : socket_(std::move(socket)) {}

  void Start(Registry& registry, bool mask_secrets) {
    const AgentLink link = [weak = weak_from_this(),
                            executor = socket_.get_executor()](const wire::v1::DaemonFrame& frame) {
      asio::post(executor, [weak, bytes = frame.SerializeAsString()] {
        if (const auto self = weak.lock()) self->Send(bytes);
      });
    };
    stream_.emplace(registry, link, mask_secrets);
    ReadLength();
  }

 private:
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
    frame_.resize(length_);
    asio::async_read(socket_, asio::buffer(frame_),
                     [self = shared_from_this()](error_code error, size_t) {
                       error ? self->Close("the connection ended within a frame") : self->Consume();
                     });
  }

  void Consume() {
    if (!stream_) return;
    const bool first = stream_->jvm() == nullptr;
    const absl::Status status = stream_->Consume(frame_);
    if (first && stream_->jvm() != nullptr) {
      const v1::Jvm& jvm = stream_->jvm()->identity();
      peer_ = absl::StrCat(absl::Utf8SafeCHexEscape(jvm.name()), " (pid ", jvm.pid(), ", id ",
                           jvm.id().substr(0, 8), ")");
      spdlog::info("{} connected", peer_);
    }
    status.ok() ? ReadLength() : Close(std::string(status.message()));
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
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): it repeats `ignored`.
  }

  Protocol::socket socket_;
  std::optional<AgentStream> stream_;
  std::string peer_ = "an unknown peer";
  uint32_t length_ = 0;
  std::string frame_;
  std::string sending_;
  std::string unsent_;
};

class Listener final : public AgentListener {
 public:
  Listener(Registry& registry, bool mask_secrets)
      : registry_(registry), mask_secrets_(mask_secrets), thread_([this] { io_.run(); }) {}
  ~Listener() override { io_.stop(); }

  absl::Status Listen(const std::string& path) override {
    try {
      Protocol::acceptor acceptor(io_, Protocol::endpoint(path));
      if (chmod(path.c_str(), 0660) != 0)
        return absl::ErrnoToStatus(errno, "cannot set the mode of " + path);
      asio::post(io_, [this, acceptor = std::move(acceptor)]() mutable {
        acceptor_.close();
        acceptor_ = std::move(acceptor);
        Accept();
      });
      return absl::OkStatus();
    } catch (const boost::system::system_error& error) {
      return absl::UnavailableError(
          absl::StrCat("cannot listen on ", path, ": ", error.code().message()));
    }
  }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, Protocol::socket socket) {
      if (error == asio::error::operation_aborted) return;
      if (!error) {
        std::make_shared<Connection>(std::move(socket))->Start(registry_, mask_secrets_);
        return Accept();
      }
      spdlog::warn("cannot accept an agent: {}", error.message());
      pause_.expires_after(std::chrono::seconds(1));
      pause_.async_wait([this](error_code) { Accept(); });
    });
  }

  Registry& registry_;
  const bool mask_secrets_;
  asio::io_context io_;
  asio::executor_work_guard<asio::io_context::executor_type> work_{io_.get_executor()};
  Protocol::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<AgentListener> AgentListener::Start(Registry& registry, bool mask_secrets) {
  return std::make_unique<Listener>(registry, mask_secrets);
}

}  // namespace jvmtap::daemon
