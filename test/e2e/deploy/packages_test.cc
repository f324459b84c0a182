#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

// Makes a package, has `unpack` put the installation in it at ./prefix, and finds a lock with that.
void ExpectPackageToWork(const std::string& kind, const std::string& unpack) {
  const ScratchDirectory scratch;
  OutputOf({"/bin/bash", "-ec", R"(deploy/package/package.sh "$1" "$0" "$2"; cd "$0"; )" + unpack,
            scratch.path(), Installed(""), kind});
  const std::string prefix = scratch.path() + "/prefix";
  const std::string notices = ReadFile(prefix + "/share/doc/jvmtap/THIRD_PARTY_NOTICES");
  for (const char* holder : {"grpc", "Abseil", "OpenSSL", "protozero", "sqlite"})
    EXPECT_THAT(notices, HasSubstr(holder));

  const Words variables = {kNoDiscovery, "JVMTAP_DIR=" + scratch.path() + "/run",
                           "JVMTAP_DATA_DIR=" + scratch.path() + "/data"};
  Process daemon({prefix + "/bin/jvmtapd"}, variables);
  Eventually("the daemon",
             [&] { return RunToEnd({prefix + "/bin/jvmtap", "ps"}, variables).exit_status == 0; });
  Process jvm({prefix + "/bin/jvmtap", "run", "--", Jdks().back().Tool("java"), "-cp",
               WorkloadClassPath(), "Replica"},
              variables);
  jvm.Await("ready");
  Eventually("the lock's owner", [&] {
    Tell(jvm, "waits 1 200");
    return RunToEnd({prefix + "/bin/jvmtap", "locks"}, variables).out.find("Replica.restock") !=
           std::string::npos;
  });
  EXPECT_THAT(ReadFile("/proc/" + std::to_string(jvm.pid()) + "/maps"), HasSubstr(scratch.path()));
}

TEST(Packages, TheTarballWorksWhereverItIsUnpacked) {
  ExpectPackageToWork("tarball", "tar -xf *.tar.gz; mv jvmtap-*/ 'a b'; ln -s 'a b' prefix");
}

TEST(Packages, TheDebWorksAndItsUnitIsValid) {
  ExpectPackageToWork("deb", R"(
    dpkg-deb -x *.deb root
    ln -s root/usr prefix
    dpkg-deb -f *.deb Depends | grep -q 'libc6 (>='
    sed "s|=/usr/bin|=$PWD/prefix/bin|" root/lib/systemd/system/jvmtapd.service >jvmtapd.service
    complaints=$(systemd-analyze verify ./jvmtapd.service 2>&1)
    if grep jvmtapd <<<"$complaints"; then exit 1; fi)");
}

}  // namespace
}  // namespace jvmtap::rig
