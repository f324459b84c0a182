#include "agent/options.h"

#include <gmock/gmock.h>

namespace jvmtap::agent {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Options, AreParsed) {
  const Options options = ParseOptions(
      "name=a=b,label=url:http://x,label=k:,,dir=/run/"
      "x,daemon-uid=0,memory=5,internals=off,verify=on,");
  EXPECT_EQ(options.name, "a=b");
  EXPECT_THAT(options.labels, testing::ElementsAre("url:http://x", "k:"));
  EXPECT_EQ(options.dir, "/run/x");
  EXPECT_EQ(options.daemon_uid, 0);
  EXPECT_EQ(options.memory_bytes, 5 << 20);
  EXPECT_FALSE(options.internals);
  EXPECT_TRUE(options.verify);
}

TEST(Options, ErrorsNameTheOptionAndTheCure) {
  const std::pair<std::string, std::string> cases[] = {
      {"nmae=x", "'nmae=x': the options are name"},
      {"name", "write KEY=VALUE"},
      {"label=:x", "label=KEY:VALUE"},
      {"enable=clas-load", "name one of monitor-wait, "},
      {"disable=field-read", "name one of"},
      {"verify=yes", "on or off"},
      {"memory=16m", "from 5 to 100"},
      {"daemon-uid=-1", "whole number"},
      {"a\n\177b=c", "'a??b=c'"},
      {"dir=/" + std::string(100, 'd'), "108 bytes"},
      {"name=" + std::string(300, 'n'), "256 bytes"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { ParseOptions(bad.first); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(bad.second)));
  }
}

}  // namespace
}  // namespace jvmtap::agent
