#include "client/dashboard/http_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <deque>

#include "absl/strings/str_cat.h"

namespace jvmtap::dashboard {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using AnswerFunction = std::function<HttpReply(const HttpRequest&)>;

constexpr size_t kMaxBodyBytes = 64 << 10;
constexpr size_t kMaxUnheard = 128;
constexpr size_t kAnsweringThreads = 12;
constexpr std::chrono::seconds kTransferTime(30);

// Trusted types make the browser refuse any attempt to turn text into markup.
constexpr char kContentPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

// One request and its reply.
struct Exchange {
  explicit Exchange(tcp::socket socket) : stream(std::move(socket)) {
    parser.body_limit(kMaxBodyBytes);
  }

  boost::beast::tcp_stream stream;
  boost::beast::flat_buffer buffer;
  http::request_parser<http::string_body> parser;
  http::response<http::string_body> response;
};

// All but `answer` runs on the thread of the io_context.
class Listener {
 public:
  Listener(asio::io_context& io, uint16_t port, const AnswerFunction& answer)
      : acceptor_(io, {asio::ip::address_v4::loopback(), port}), answer_(answer) {}

  uint16_t port() const { return acceptor_.local_endpoint().port(); }

  void Accept() {
    acceptor_.async_accept([this](const error_code& error, tcp::socket socket) {
      if (!error) Read(std::make_shared<Exchange>(std::move(socket)));
      Accept();
    });
  }

 private:
  void Read(const std::shared_ptr<Exchange>& exchange) {
    // The oldest gives way, so that connections which say nothing cannot lock the user out.
    if (unheard_.size() == kMaxUnheard) {
      unheard_.front()->stream.close();
      unheard_.pop_front();
    }
    unheard_.push_back(exchange);
    exchange->stream.expires_after(kTransferTime);
    http::async_read(exchange->stream, exchange->buffer, exchange->parser,
                     [this, exchange](const error_code& error, size_t) {
                       std::erase(unheard_, exchange);
                       if (error == http::error::body_limit) {
                         Write(exchange, {413, "a request may have at most 64 KB"});
                       } else if (error) {
                         Write(exchange, {400, error.message()});
                       } else {
                         asio::post(threads_, [this, exchange] { Answer(exchange); });
                       }
                     });
  }

  void Answer(const std::shared_ptr<Exchange>& exchange) {
    auto& request = exchange->parser.get();
    HttpReply reply = answer_({std::string(request.method_string()), std::string(request.target()),
                               std::string(request["Host"]), std::string(request["Origin"]),
                               std::string(request["Authorization"]),
                               std::string(request["Jvmtap-Daemon"]), std::move(request.body())});
    asio::post(acceptor_.get_executor(), [exchange, reply = std::move(reply)]() mutable {
      Write(exchange, std::move(reply));
    });
  }

  static void Write(const std::shared_ptr<Exchange>& exchange, HttpReply reply) {
    auto& response = exchange->response;
    response.result(reply.status);
    response.set("Content-Type", reply.type);
    response.set("Content-Security-Policy", kContentPolicy);
    response.set("Cross-Origin-Opener-Policy", "same-origin");
    response.set("Cross-Origin-Resource-Policy", "same-origin");
    response.set("X-Content-Type-Options", "nosniff");
    response.set("Cache-Control", "no-store");
    response.keep_alive(false);
    response.body() = std::move(reply.body);
    response.prepare_payload();
    exchange->stream.expires_after(kTransferTime);
    http::async_write(exchange->stream, response, [exchange](const error_code&, size_t) {});
  }

  tcp::acceptor acceptor_;
  const AnswerFunction& answer_;
  // Connections whose request has not yet arrived, oldest first.
  std::deque<std::shared_ptr<Exchange>> unheard_;
  asio::thread_pool threads_{kAnsweringThreads};
};

}  // namespace

absl::Status ServeHttp(uint16_t port, const std::function<void(uint16_t)>& listening,
                       const AnswerFunction& answer) {
  asio::io_context io;
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&](const error_code&, int) { io.stop(); });
  try {
    Listener listener(io, port, answer);
    listener.Accept();
    listening(listener.port());
    io.run();
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(absl::StrCat("cannot listen on 127.0.0.1:", port, ": ",
                                               error.code().message(), "; try another --port"));
  }
  return absl::OkStatus();
}

}  // namespace jvmtap::dashboard
