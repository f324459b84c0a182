// Records what the agents of real JVMs send to a real daemon, as seeds for the fuzzers: a file of
// delimited frames for each JDK, in the directory that is its argument.
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <fstream>
#include <future>

#include "proto/conventions.h"
#include "proto/descriptor.h"
#include "test/rig/rig.h"

namespace jvmtap::rig {
namespace {

// `join` is bind or connect.
Descriptor SocketIn(const std::string& dir, decltype(connect) join) {
  sockaddr_un address{AF_UNIX, {}};
  (dir + kAgentSocketName).copy(address.sun_path, sizeof(address.sun_path) - 1);
  Descriptor end(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (join(end.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0)
    throw std::runtime_error("no socket in " + dir);
  return end;
}

// Until either side closes. Returns what the agent sent.
std::string Relay(int listener, const std::string& daemon_dir) {
  pollfd arrival{listener, POLLIN, 0};
  if (poll(&arrival, 1, absl::ToInt64Milliseconds(kPatience)) != 1)
    throw std::runtime_error("no agent came");
  const Descriptor agent(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  const Descriptor daemon = SocketIn(daemon_dir, connect);
  std::array<pollfd, 2> ends{{{agent.get(), POLLIN, 0}, {daemon.get(), POLLIN, 0}}};
  std::string sent;
  for (std::array<char, 4096> bytes{}; poll(ends.data(), ends.size(), -1) > 0;) {
    const size_t from = ends[0].revents != 0 ? 0 : 1;
    const ssize_t count = read(ends[from].fd, bytes.data(), bytes.size());
    if (count <= 0 || send(ends[1 - from].fd, bytes.data(), count, MSG_NOSIGNAL) != count) break;
    if (from == 0) sent.append(bytes.data(), count);
  }
  return sent;
}

std::string Record(const Jdk& jdk, const std::string& collector) {
  const Rig rig;
  const ScratchDirectory dir;
  const Descriptor listener = SocketIn(dir.path(), bind);
  listen(listener.get(), 1);
  std::future<std::string> sent = std::async(std::launch::async, Relay, listener.get(), rig.dir());
  const auto jvm = rig.Java(jdk,
                            {"-Xmx256m", "-Xmn8m", collector, "-XX:NativeMemoryTracking=detail",
                             "Troubled", "lock", "garbage", "deadlock"},
                            "dir=" + dir.path());
  jvm->Await("planted");
  rig.Settled();
  // What a JDK cannot do is simply not in its recording.
  for (const Words& command :
       std::vector<Words>{{"gc", "--detail", "1m"},
                          {"memory", "allocations", "--for", "1s"},
                          {"memory", "baseline", "b", "--detail", "--classes"},
                          {"threads"}}) {
    rig.Cli(command);
    rig.Settled();
  }
  jvm->Finish();
  return sent.get();
}

void WriteDelimited(std::string_view sent, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  google::protobuf::io::OstreamOutputStream stream(&file);
  google::protobuf::io::CodedOutputStream coded(&stream);
  for (uint32_t length = 0;
       sent.copy(reinterpret_cast<char*>(&length), 4) == 4 && sent.size() >= 4 + length;
       sent.remove_prefix(4 + length)) {
    coded.WriteVarint32(length);
    coded.WriteRaw(sent.data() + 4, static_cast<int>(length));
  }
}

}  // namespace
}  // namespace jvmtap::rig

int main(int /*argc*/, char** argv) try {
  const std::map<int, std::string> collectors = {{11, "Parallel"}, {21, "Z"}, {25, "Serial"}};
  for (const jvmtap::rig::Jdk& jdk : jvmtap::rig::Jdks()) {
    const std::string collector = collectors.contains(jdk.major) ? collectors.at(jdk.major) : "G1";
    jvmtap::rig::WriteDelimited(jvmtap::rig::Record(jdk, "-XX:+Use" + collector + "GC"),
                                std::string(argv[1]) + "/jdk" + std::to_string(jdk.major));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "record: %s\n", error.what());
  return 1;
}
