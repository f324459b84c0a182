// One agent's connection, and what all of them share. Only the ingest thread may call. It is all in
// this header so that Asio is compiled once, with the listener.
#pragma once

#include <spdlog/spdlog.h>

// Before Boost 1.74's headers, which use it without including it.
#include <utility>
//
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <list>
#include <optional>

#include "absl/strings/str_cat.h"
#include "daemon/ingest/ingest_quota.h"
#include "daemon/ingest/metered_stream.h"
#include "proto/pace.h"

namespace jvmtap::daemon {

class AgentConnection;

struct AgentConnections {
  void Log(spdlog::level::level_enum level, const std::string& line) {
    if (const auto more = (level == spdlog::level::info ? arrivals : faults).TakeLine())
      spdlog::log(level, "{}{}", line, *more);
  }

  Registry& registry;
  const bool mask_secrets;
  const KindChanges defaults;
  // 0 for no limit.
  const int64_t max_memory_bytes;
  std::list<AgentConnection*> open{};
  // Of those, the ones that have sent a handshake.
  int agents = 0;
  // In frames that are incomplete, or that wait for the slow lane.
  size_t held_bytes = 0;
  // A frame that arrives whole is decoded from here, so that a connection needs no buffer.
  std::string arrival = std::string(256 << 10, '\0');
  // Takes the frames that may be costly, one at a time, so that they hold up no others.
  boost::asio::thread_pool slow_lane{1};
  bool slow_lane_is_busy = false;
  std::vector<std::shared_ptr<AgentConnection>> for_slow_lane{};
  Pace arrivals{2048, std::chrono::seconds(1)};
  Pace faults{100, std::chrono::seconds(1)};
};

// Lives as long as a read, write, pause or frame is pending.
class AgentConnection : public std::enable_shared_from_this<AgentConnection> {
 public:
  using Socket = boost::asio::local::stream_protocol::socket;
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kPatience{10};

  // `place` is kept for as long as the connection is open.
  AgentConnection(AgentConnections& all, Socket socket, std::shared_ptr<void> place)
      : all_(all), socket_(std::move(socket)), place_(std::move(place)) {}

  // `adopt` is shown the socket when its first bytes are there, and tells whether that was all.
  void Start(std::function<bool(int socket)> adopt) {
    const AgentLink link = [weak = weak_from_this(),
                            executor = socket_.get_executor()](const wire::v1::DaemonFrame& frame) {
      boost::asio::post(executor, [weak, bytes = frame.SerializeAsString()] {
        if (const auto self = weak.lock()) self->Send(bytes);
      });
    };
    stream_.emplace(all_.registry, link, all_.mask_secrets, all_.max_memory_bytes);
    all_.open.push_back(this);
    timer_.expires_after(kPatience);
    timer_.async_wait([weak = weak_from_this()](ErrorCode error) {
      const auto self = weak.lock();
      if (self && !error && !self->is_agent_) self->Close("it sent no handshake within 10 s");
    });
    socket_.async_wait(
        Socket::wait_read, [self = shared_from_this(), adopt = std::move(adopt)](ErrorCode error) {
          if (!error) std::ignore = self->socket_.non_blocking(true, error);
          error || adopt(self->socket_.native_handle()) ? self->Close("") : self->ReadLength();
        });
  }

  // Logs the fault, if there is one.
  void Close(const std::string& fault) {
    if (!socket_.is_open()) return;
    if (!fault.empty()) {
      all_.Log(spdlog::level::warn, absl::StrCat("closed the connection of ", peer_, ": ", fault));
    } else if (is_agent_) {
      all_.Log(spdlog::level::info, peer_ + " disconnected");
    }
    all_.open.remove(this);
    all_.agents -= is_agent_ ? 1 : 0;
    TakeFrame();
    place_.reset();
    if (!is_in_slow_lane_) stream_.reset();
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
  }

  bool is_agent() const { return is_agent_; }
  // When its latest frame began.
  Clock::time_point heard() const { return heard_; }

 private:
  using ErrorCode = boost::system::error_code;

  static constexpr size_t kMaxUnsentBytes = 64 << 10;
  static constexpr size_t kMaxHandshakeBytes = 64 << 10;
  static constexpr int64_t kLeastHeldBytes = 8 << 20;
  static constexpr int64_t kMostHeldBytes = 32 << 20;
  // After a frame that took this much CPU time, the next take the slow lane for 100 times as long.
  static constexpr std::chrono::milliseconds kCostly{10};

  void ReadLength() {
    boost::asio::async_read(socket_, boost::asio::buffer(&length_, sizeof(length_)),
                            [self = shared_from_this()](ErrorCode error, size_t) {
                              error ? self->Close("") : self->BeginFrame();
                            });
  }

  void BeginFrame() {
    if (length_ > wire::v1::LIMIT_AGENT_FRAME_BYTES) {
      return Close(absl::StrCat("a frame of ", length_, " bytes is over the limit of ",
                                wire::v1::LIMIT_AGENT_FRAME_BYTES));
    }
    if (!is_agent_ && length_ > kMaxHandshakeBytes)
      return Close("the first frame is not a handshake");
    heard_ = Clock::now();
    ReadFrame();
  }

  void ReadFrame() {
    if (!socket_.is_open()) return;
    ErrorCode error;
    const size_t count =
        socket_.read_some(boost::asio::buffer(all_.arrival, length_ - frame_.size()), error);
    if (error && error != boost::asio::error::would_block)
      return Close("the connection ended within a frame");
    const std::string_view part(all_.arrival.data(), count);
    const bool is_cheap = length_ <= all_.arrival.size() && heard_ >= slow_until_;
    if (count == length_ && is_cheap) return Consumed(stream_->Consume(part));
    Hold(part);
    if (!socket_.is_open()) return;
    if (frame_.size() < length_) {
      return socket_.async_wait(Socket::wait_read,
                                [self = shared_from_this()](ErrorCode) { self->ReadFrame(); });
    }
    if (is_cheap) return Consumed(stream_->Consume(TakeFrame()));
    all_.for_slow_lane.push_back(shared_from_this());
    FillSlowLane(all_);
  }

  // Where memory is short, whoever has held the most for the longest gives way.
  void Hold(std::string_view part) {
    frame_ += part;
    all_.held_bytes += part.size();
    const int64_t limit = all_.max_memory_bytes == 0 ? kMostHeldBytes
                                                     : std::clamp(all_.max_memory_bytes / 8,
                                                                  kLeastHeldBytes, kMostHeldBytes);
    const auto burden = [now = Clock::now()](const AgentConnection* other) {
      return std::chrono::duration<double>(now - other->heard_).count() *
             static_cast<double>(other->frame_.size());
    };
    while (std::cmp_greater(all_.held_bytes, limit)) {
      std::ranges::max(all_.open, {}, burden)
          ->Close(absl::StrCat("unfinished frames take over ", limit >> 20,
                               " MB, and its own has held the most for the longest"));
    }
  }

  std::string TakeFrame() {
    all_.held_bytes -= frame_.size();
    return std::exchange(frame_, {});
  }

  // The least costly goes first, so that an ordinary agent's rare large frame passes a flood.
  static void FillSlowLane(AgentConnections& all) {
    std::erase_if(all.for_slow_lane, [](const auto& other) { return !other->socket_.is_open(); });
    if (all.slow_lane_is_busy || all.for_slow_lane.empty()) return;
    const auto first =
        std::ranges::min_element(all.for_slow_lane, {}, &AgentConnection::slow_until_);
    std::shared_ptr<AgentConnection> self = std::move(*first);
    all.for_slow_lane.erase(first);
    all.slow_lane_is_busy = self->is_in_slow_lane_ = true;
    std::string frame = self->TakeFrame();
    auto ingest_thread = self->socket_.get_executor();
    boost::asio::post(
        all.slow_lane, [self = std::move(self), frame = std::move(frame), ingest_thread]() mutable {
          MeteredStream::Outcome outcome = self->stream_->Consume(frame);
          boost::asio::post(ingest_thread, [self = std::move(self), outcome = std::move(outcome)] {
            self->all_.slow_lane_is_busy = self->is_in_slow_lane_ = false;
            self->socket_.is_open() ? self->Consumed(outcome) : self->stream_.reset();
            FillSlowLane(self->all_);
          });
        });
  }

  void Consumed(const MeteredStream::Outcome& outcome) {
    if (!is_agent_ && stream_->jvm() != nullptr) Welcome(stream_->jvm()->identity());
    if (!outcome.status.ok()) return Close(std::string(outcome.status.message()));
    const Clock::time_point now = Clock::now();
    if (const std::chrono::nanoseconds cost(outcome.cpu_ns); cost > kCostly)
      slow_until_ = now + 100 * cost;
    const int64_t pause_ns = std::max(
        outcome.pause_ns, quota_.Spend(std::chrono::nanoseconds(now.time_since_epoch()).count(),
                                       outcome.wall_ns, all_.agents));
    if (pause_ns == 0) return ReadLength();
    if (!std::exchange(was_over_quota_, true)) {
      all_.Log(
          spdlog::level::warn,
          peer_ + " sends more than its share; it is read more slowly, and counts what it drops");
    }
    timer_.expires_after(std::chrono::nanoseconds(pause_ns));
    timer_.async_wait([self = shared_from_this()](ErrorCode) { self->ReadLength(); });
  }

  void Welcome(const v1::Jvm& jvm) {
    peer_ = absl::StrCat(jvm.name(), " (pid ", jvm.pid(), ", id ", jvm.id().substr(0, 8), ")");
    all_.Log(spdlog::level::info, peer_ + " connected");
    is_agent_ = true;
    ++all_.agents;
    if (all_.defaults.named() == 0) return;
    // Behind the answer to the handshake, which has been posted.
    boost::asio::post(socket_.get_executor(), [self = shared_from_this()] {
      self->Send(FlagsOrder(self->all_.defaults).SerializeAsString());
    });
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
    boost::asio::async_write(socket_, boost::asio::buffer(sending_),
                             [self = shared_from_this()](ErrorCode, size_t) { self->Write(); });
  }

  AgentConnections& all_;
  Socket socket_;
  std::shared_ptr<void> place_;
  boost::asio::steady_timer timer_{socket_.get_executor()};
  std::optional<MeteredStream> stream_;
  std::string peer_ = "an unknown peer";
  bool is_agent_ = false;
  IngestQuota quota_;
  bool was_over_quota_ = false;
  Clock::time_point slow_until_;
  // Meanwhile only that thread uses the stream.
  bool is_in_slow_lane_ = false;
  Clock::time_point heard_ = Clock::now();
  uint32_t length_ = 0;
  std::string frame_;
  std::string sending_;
  std::string unsent_;
};

}  // namespace jvmtap::daemon
