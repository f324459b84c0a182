#include <re2/re2.h>

#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

// Two daemons behind the name shop.test, which only the CLI's own /etc/hosts knows.
class RemoteClient : public ::testing::Test {
 protected:
  RemoteClient() {
    OutputOf({"/bin/bash", "-ec", R"(
      cd "$0"
      for name in shop.test reader; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
          -addext subjectAltName=DNS:$name \
          -keyout $name.key -out $name.crt
      done
      printf 'a-token-of-some-length\r\n' >token
      echo another-token-of-some-length >wrong
      mkdir etc
      printf '127.0.0.1 shop.test\n127.0.0.2 shop.test\n' >etc/hosts
      echo 'multi on' >etc/host.conf
      echo 'hosts: files' >etc/nsswitch.conf)",
              scratch.path()});
  }

  // Gives the port.
  std::string Start(const std::string& address, const Words& flags) {
    rigs.push_back(std::make_unique<Rig>(
        Join({"--listen", address, "--read-token-file", scratch.path() + "/token"}, flags)));
    std::string port;
    RE2::PartialMatch(rigs.back()->daemon().err(), R"(API on port (\d+))", &port);
    return port;
  }
  // All that jvmtap ps prints.
  std::string Ps(const std::string& server, const Words& options) const {
    const Outcome outcome = RunToEnd(Join(
        {"/usr/bin/bwrap", "--dev-bind", "/", "/", "--ro-bind", scratch.path() + "/etc", "/etc",
         "--chdir", scratch.path(), Installed("bin/jvmtap"), "--server", server, "ps", "--all"},
        options));
    return outcome.out + outcome.err;
  }

  ScratchDirectory scratch;
  std::vector<std::unique_ptr<Rig>> rigs;
};

TEST_F(RemoteClient, ReachesEveryAddressOfANameOverTls) {
  const Words tls = {"--tls-cert",      scratch.path() + "/shop.test.crt",
                     "--tls-key",       scratch.path() + "/shop.test.key",
                     "--tls-client-ca", scratch.path() + "/reader.crt"};
  const std::string port = Start("127.0.0.1:0", tls);
  Start("127.0.0.2:" + port, tls);
  const std::string all = "shop.test:" + port;
  const std::string one = "127.0.0.1:" + port;
  const Words ca = {"--tls-ca", "shop.test.crt"};
  const Words token = Join(ca, {"--token-file", "token"});

  EXPECT_THAT(Ps(all, token), HasSubstr("0 JVMs on 2 servers"));
  EXPECT_THAT(Ps(all, Join(ca, {"--tls-cert", "reader.crt", "--tls-key", "reader.key"})),
              HasSubstr("0 JVMs on 2 servers"));
  EXPECT_THAT(Ps(one, Join(token, {"--tls-server-name", "shop.test"})), HasSubstr("on 1 server"));

  EXPECT_THAT(Ps("till.test:" + port, token), HasSubstr("its name is not known"));
  EXPECT_THAT(Ps(one, token), HasSubstr("is for another name: see --tls-server-name"));
  EXPECT_THAT(Ps(all, {"--tls-ca", "reader.crt"}), HasSubstr("not from an authority in --tls-ca"));
  EXPECT_THAT(Ps(all, ca), HasSubstr("see --token-file"));
  EXPECT_THAT(Ps(all, Join(ca, {"--token-file", "wrong"})), HasSubstr("no daemon answered"));
  EXPECT_THAT(Ps(all, {}), HasSubstr("if it speaks TLS, give --tls-ca"));
  EXPECT_THAT(Ps(all, Join(ca, {"--tls-cert", "reader.crt", "--tls-key", "shop.test.key"})),
              HasSubstr("do not belong together"));
}

TEST_F(RemoteClient, KeepsATokenOffTheNetworkUnlessThatIsTrusted) {
  const std::string port = Start("127.0.0.1:0", {});
  EXPECT_THAT(Ps("127.0.0.1:" + port, {"--token-file", "token"}), HasSubstr("on 1 server"));
  // This address leads to the same daemon, but is not known to be loopback.
  const std::string elsewhere = "0.0.0.0:" + port;
  EXPECT_THAT(Ps(elsewhere, {"--token-file", "token"}), HasSubstr("in the clear"));
  EXPECT_THAT(Ps(elsewhere, {"--token-file", "token", "--trust-network"}),
              HasSubstr("on 1 server"));
}

}  // namespace
}  // namespace jvmtap::rig
