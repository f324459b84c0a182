#include <gmock/gmock.h>

#include "daemon/counters/secrets.h"
#include "daemon/ingest/java_text.h"

namespace jvmtap::daemon {
namespace {

TEST(JavaText, BecomesValidUtf8) {
  EXPECT_EQ(ToUtf8("na\xc3\xafve \xed\xa0\xbe\xed\xb7\xb5"), "naïve 🧵");
  EXPECT_EQ(ToUtf8("a\xc0\x80"), std::string("a\0", 2));
  EXPECT_EQ(ToUtf8("cut \xed\xa0\xbe\xed\xb7"), "cut ");
  EXPECT_EQ(ToUtf8("\xff!"), "!");
}

TEST(JavaText, NamesClassesAsJavaDoes) {
  EXPECT_EQ(ClassName("Ljava/util/Map$Entry;"), "java.util.Map$Entry");
  EXPECT_EQ(ClassName("[[I"), "int[][]");
  EXPECT_EQ(ClassName("LI;"), "I");
  EXPECT_EQ(ClassName("La/B$$Lambda.0x0001;"), "a.B$$Lambda/0x0001");
  EXPECT_EQ(ClassName(""), "");
}

std::string Masked(const std::string& name, const std::string& text) {
  std::vector<PerfCounter> counters = {{name, text}};
  MaskSecrets(counters);
  return std::get<std::string>(counters[0].value);
}

TEST(Secrets, AreMaskedInOptionsAndArguments) {
  EXPECT_EQ(Masked("java.rt.vmArgs",
                   "-Xmx1g -Dpw=a b -c -XX:+UseG1GC -javaagent:x.jar=key -Dflag -Xrunjdwp:k=v"),
            "-Xmx1g -Dpw=*** -XX:+UseG1GC -javaagent:x.jar=*** -Dflag -Xrunjdwp:***");
  EXPECT_EQ(Masked("java.rt.vmArgs", "-XX:OnOutOfMemoryError=curl -u me:pw -Xss1m"),
            "-XX:OnOutOfMemoryError=*** -Xss1m");
  EXPECT_EQ(Masked("java.rt.vmArgs", "-Dkey=line one\nline two\xff"), "-Dkey=***");
  EXPECT_EQ(Masked("java.rt.vmArgs", "-Dkey=one\ntwo"), "-Dkey=***");
  EXPECT_EQ(Masked("sun.rt.javaCommand", "app.jar --password x"), "app.jar ***");
  EXPECT_EQ(Masked("sun.management.JMXConnectorServer.address", "service:jmx:rmi:///stub/x"),
            "***");
  EXPECT_EQ(Masked("sun.gc.cause", "No GC"), "No GC");
}

}  // namespace
}  // namespace jvmtap::daemon
