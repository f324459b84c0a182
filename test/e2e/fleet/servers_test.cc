#include "client/fleet/servers.h"

#include <fstream>

#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

class ServerFiles : public ::testing::Test {
 protected:
  std::string FileWith(const std::string& text) const {
    std::string path = scratch.path() + "/file";
    std::ofstream(path) << text;
    return path;
  }
  // The addresses with spaces between, or the error.
  static std::string Found(const Words& values) {
    const auto servers = fleet::FindServers(values, {}, kPatience);
    std::string text(servers.status().message());
    for (const Server& server : servers.value_or(std::vector<Server>()))
      text += server.address + " ";
    return text;
  }

  ScratchDirectory scratch;
};

TEST_F(ServerFiles, AreReadAsPeopleSaveThem) {
  const std::string file = FileWith(
      "\xEF\xBB\xBF"
      "127.0.0.1:1 \r\n\r\n# old\r\n\t[::1]:2  # shop-2\r\n/run/a.sock\r127.0.0.1:1");
  EXPECT_EQ(Found({file, "unix:b", "[::1]:2"}), "127.0.0.1:1 [::1]:2 /run/a.sock unix:b ");
}

TEST_F(ServerFiles, NameWhatIsWrong) {
  EXPECT_THAT(Found({FileWith("127.0.0.1:1\n\nshop\n")}), HasSubstr("file:3: 'shop' is not"));
  EXPECT_THAT(Found({FileWith("# none\n")}), HasSubstr("lists no server"));
  EXPECT_THAT(Found({FileWith(std::string("\xFF\xFE\x31\0", 4))}), HasSubstr("save it as UTF-8"));
  EXPECT_THAT(Found({FileWith(std::string(2 << 20, '\n'))}), HasSubstr("larger than 1 MB"));
  for (const char* value : {"servers.txt", "127.0.0.1:65536", "http://127.0.0.1:1", ":1"})
    EXPECT_THAT(Found({value}), HasSubstr("is not HOST:PORT")) << value;
  EXPECT_THAT(Found(Words(fleet::kMaxServers + 1, "127.0.0.1:1")), HasSubstr("more than 4096"));
}

TEST(Servers, OfANameThatFailsAreKeptWhileOtherNamesAreFollowed) {
  const auto of = [](const std::string& name, const std::string& address) {
    return Server{.address = address,
                  .fault = address == name ? absl::UnavailableError("") : absl::OkStatus(),
                  .found_by = name};
  };
  Words addresses;
  for (const Server& server : fleet::RenewServers(
           {of("a:1", "1:1"), of("a:1", "2:1"), of("b:1", "3:1")},
           {of("a:1", "a:1"), of("b:1", "2:1"), of("b:1", "4:1"), of("c:1", "c:1")}))
    addresses.push_back(server.address);
  EXPECT_EQ(addresses, (Words{"1:1", "2:1", "4:1", "c:1"}));
}

TEST_F(ServerFiles, HoldCredentials) {
  EXPECT_EQ(ReadCredentials({.token = FileWith("# ours\r\nsecret name\r\n")})->token, "secret");
  const auto error = [](const Credentials& paths) {
    return ReadCredentials(paths).status().ToString();
  };
  EXPECT_THAT(error({.token = FileWith("\n")}), HasSubstr("has no token"));
  EXPECT_THAT(error({.token = FileWith("s\xC3\xA9same")}), HasSubstr("not printable ASCII"));
  EXPECT_THAT(error({.token = scratch.path() + "/none"}), HasSubstr("No such file"));
  EXPECT_THAT(error({.tls_ca = FileWith("secret")}), HasSubstr("has no CERTIFICATE"));
  EXPECT_THAT(error({.tls_cert = "a.crt"}), HasSubstr("--tls-key"));
}

}  // namespace
}  // namespace jvmtap::rig
