// Listens on a TCP address.
#pragma once

// Before Boost 1.74's headers, which use it without including it.
#include <utility>
//
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "daemon/access/host_port.h"

namespace jvmtap::daemon {

// An unspecified address means all of IPv4 and, where the machine has it, of IPv6. Throws
// boost::system::system_error.
inline boost::asio::ip::tcp::acceptor ListenOn(boost::asio::io_context& io,
                                               const HostPort& address) {
  namespace ip = boost::asio::ip;
  const ip::tcp::endpoint named(ip::make_address(address.host), address.port);
  if (!named.address().is_unspecified()) return {io, named};
  ip::tcp::acceptor both(io);
  if (boost::system::error_code error; both.open(ip::tcp::v6(), error))
    return {io, ip::tcp::endpoint(ip::tcp::v4(), address.port)};
  both.set_option(ip::v6_only(false));
  both.set_option(ip::tcp::acceptor::reuse_address(true));
  both.bind({ip::tcp::v6(), named.port()});
  both.listen();
  return both;
}

}  // namespace jvmtap::daemon
