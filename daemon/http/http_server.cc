#include "daemon/http/http_server.h"

// Before Boost 1.74's headers, which use it without including it.
#include <utility>
//
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <map>
#include <optional>
#include <ranges>
#include <thread>

#include "absl/strings/str_cat.h"
#include "daemon/access/tcp_acceptor.h"
#include "proto/printable.h"

namespace jvmtap::daemon {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMaxConnections = 128;
// In replies that their clients have yet to take, besides the two newest.
constexpr size_t kMaxUnreadBytes = 16 << 20;
constexpr uint32_t kMaxHeaderBytes = 8 << 10;
// For a request to arrive, or a reply to be taken. Longer than the usual scrape intervals.
constexpr std::chrono::seconds kPatience(75);
constexpr uint8_t kTlsHandshakeRecord = 22;

class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(tcp::socket socket, const HttpServer::Handler& handler,
                 std::function<void()> before_reply)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        handler_(handler),
        before_reply_(std::move(before_reply)) {}

  void Start(const std::shared_ptr<SSL_CTX>& tls) {
    SetDeadline();
    socket_.async_receive(
        asio::buffer(&first_byte_, 1), tcp::socket::message_peek, Then([this, tls] {
          if (first_byte_ != kTlsHandshakeRecord) return Read();
          if (tls == nullptr) return Close();
          SSL_CTX_up_ref(tls.get());
          tls_.emplace(socket_, context_.emplace(tls.get()));
          tls_->async_handshake(asio::ssl::stream_base::server, Then([this] { Read(); }));
        }));
  }

  void Close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
    timer_.cancel();
  }

  std::chrono::steady_clock::time_point last_active() const { return last_active_; }
  size_t unread_bytes() const { return socket_.is_open() ? response_.body().size() : 0; }

 private:
  // One type for every completion, so that each operation is instantiated once.
  struct Completion {
    void operator()(error_code error, size_t /*bytes*/ = 0) const { next(error); }
    std::function<void(error_code)> next;
  };

  Completion Then(std::function<void()> step) {
    return {[self = shared_from_this(), step = std::move(step)](error_code error) {
      error ? self->Close() : step();
    }};
  }

  void SetDeadline() {
    last_active_ = std::chrono::steady_clock::now();
    timer_.expires_after(kPatience);
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      if (const auto self = weak.lock(); self && !error) self->Close();
    });
  }

  void Read() {
    SetDeadline();
    parser_.emplace().header_limit(kMaxHeaderBytes);
    Completion done{[self = shared_from_this()](error_code error) { self->Answer(error); }};
    tls_ ? http::async_read(*tls_, buffer_, *parser_, std::move(done))
         : http::async_read(socket_, buffer_, *parser_, std::move(done));
  }

  void Answer(error_code error) {
    if (error == http::error::header_limit) return Write({431, "the headers exceed 8 KB\n"}, false);
    if (error == http::error::end_of_stream ||
        (error && error.category() != make_error_code(http::error::bad_method).category()))
      return Close();
    if (error) return Write({400, "this is not an HTTP request without a body\n"}, false);
    const auto& request = parser_->get();
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return Write({405, "only GET and HEAD are served\n"}, false);
    HttpReply reply =
        handler_({std::string(request.target()), std::string(request[http::field::host]),
                  std::string(request[http::field::authorization]), tls_.has_value(),
                  tls_ ? SSL_get0_peer_certificate(tls_->native_handle()) : nullptr});
    if (!reply.later) return Write(std::move(reply), request.keep_alive());
    timer_.expires_after(reply.delay);
    timer_.async_wait(Then(
        [this, later = std::move(reply.later)] { Write(later(), parser_->get().keep_alive()); }));
  }

  void Write(HttpReply reply, bool keep_alive) {
    before_reply_();
    SetDeadline();
    response_ = {};
    response_.result(reply.status);
    response_.set(http::field::content_type, reply.content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    if (reply.status == 401) response_.set(http::field::www_authenticate, "Bearer");
    if (reply.status == 405) response_.set(http::field::allow, "GET, HEAD");
    // It makes `go tool pprof` show the body as the cause.
    if (reply.status >= 400) response_.set("X-Go-Pprof", "1");
    response_.keep_alive(keep_alive);
    response_.content_length(reply.body.size());
    if (parser_->get().method() != http::verb::head) response_.body() = std::move(reply.body);
    Completion done = Then([this, keep_alive, afterwards = std::move(reply.afterwards)] {
      response_ = {};
      response_.body().shrink_to_fit();
      keep_alive ? Read() : Close();
      if (afterwards) afterwards();
    });
    tls_ ? http::async_write(*tls_, response_, std::move(done))
         : http::async_write(socket_, response_, std::move(done));
  }

  tcp::socket socket_;
  asio::steady_timer timer_;
  const HttpServer::Handler& handler_;
  const std::function<void()> before_reply_;
  std::chrono::steady_clock::time_point last_active_;
  uint8_t first_byte_ = 0;
  std::optional<asio::ssl::context> context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::empty_body>> parser_;
  http::response<http::string_body> response_;
};

class HttpListener final : public HttpServer {
 public:
  HttpListener(const HostPort& address, const Credentials& credentials, Handler handler)
      : credentials_(credentials),
        handler_(std::move(handler)),
        acceptor_(ListenOn(io_, address)),
        port_(acceptor_.local_endpoint().port()) {
    Accept();
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~HttpListener() override { io_.stop(); }

  int port() const override { return port_; }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        // Out of descriptors, most likely: trying again at once would spin.
        retry_.expires_after(std::chrono::milliseconds(100));
        return retry_.async_wait([this](error_code) { Accept(); });
      }
      std::ignore = socket.set_option(tcp::no_delay(true), error);
      MakeRoom();
      const auto connection =
          std::make_shared<HttpConnection>(std::move(socket), handler_, [this] { DropUnread(); });
      connections_.push_back(connection);
      connection->Start(credentials_.tls());
      Accept();
    });
  }

  // The idlest gives way, so that forgotten connections cannot keep a health check out.
  void MakeRoom() {
    connections_.remove_if([](const auto& connection) { return connection.expired(); });
    if (connections_.size() < kMaxConnections) return;
    const auto idlest = std::ranges::min_element(
        connections_, {}, [](const auto& connection) { return connection.lock()->last_active(); });
    idlest->lock()->Close();
    connections_.erase(idlest);
  }

  // The oldest replies give way, so that clients which never read cannot fill the memory.
  void DropUnread() {
    std::vector<std::shared_ptr<HttpConnection>> writing;
    for (const std::weak_ptr<HttpConnection>& known : connections_) {
      if (auto connection = known.lock(); connection && connection->unread_bytes() != 0)
        writing.push_back(std::move(connection));
    }
    std::ranges::sort(writing, std::greater(), &HttpConnection::last_active);
    size_t bytes = 0;
    for (const std::shared_ptr<HttpConnection>& connection : writing | std::views::drop(1)) {
      bytes += connection->unread_bytes();
      if (bytes > kMaxUnreadBytes) connection->Close();
    }
  }

  const Credentials& credentials_;
  const Handler handler_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_;
  const int port_;
  asio::steady_timer retry_{io_};
  std::list<std::weak_ptr<HttpConnection>> connections_;
  std::jthread thread_;
};

}  // namespace

HttpReply ErrorReply(const absl::Status& status) {
  using absl::StatusCode;
  static const std::map<StatusCode, unsigned> kCodes = {
      {StatusCode::kInvalidArgument, 400}, {StatusCode::kOutOfRange, 400},
      {StatusCode::kUnauthenticated, 401}, {StatusCode::kPermissionDenied, 403},
      {StatusCode::kNotFound, 404},        {StatusCode::kFailedPrecondition, 409},
      {StatusCode::kUnavailable, 503}};
  const auto code = kCodes.find(status.code());
  return {code != kCodes.end() ? code->second : 500,
          Printable(std::string(status.message())) + "\n"};
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const HostPort& address,
                                                              const Credentials& credentials,
                                                              Handler handler) {
  try {
    return std::make_unique<HttpListener>(address, credentials, std::move(handler));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address.ToString(), ": ", error.code().message()));
  }
}

}  // namespace jvmtap::daemon
