#include "client/fleet/fleet.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <set>

namespace jvmtap::fleet {
namespace {

// Enough to hide the round trips to a daemon with many JVMs, and few enough not to crowd it.
constexpr size_t kCallsPerDaemon = 4;

// Does `job` for each index below `count`, on up to `lanes` threads, of which this is one.
void InParallel(size_t count, size_t lanes, const std::function<void(size_t)>& job) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) job(index);
  };
  std::vector<std::future<void>> others;
  for (size_t lane = 1; lane < std::min(count, lanes); ++lane)
    others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace

Fleet::Fleet(const std::vector<Server>& servers) : clients_(servers.begin(), servers.end()) {}

void Fleet::ForEach(absl::Duration timeout,
                    const std::function<void(size_t index, const Client&)>& visit) const {
  std::vector<Client> clients;
  clients.reserve(clients_.size());
  for (const Client& client : clients_) clients.push_back(client.Within(timeout));
  InParallel(clients.size(), clients.size(), [&](size_t index) { visit(index, clients[index]); });
}

std::vector<Roll> Fleet::Survey(absl::Duration timeout, const Choose& choose,
                                const Visit& visit) const {
  std::vector<Roll> rolls(clients_.size());
  std::mutex mutex;
  std::set<std::string> seen;
  ForEach(timeout, [&](size_t index, const Client& client) {
    Roll& roll = rolls[index];
    v1::ListJvmsRequest request;
    request.set_page_size(UINT32_MAX);
    const auto reply = client.Call<v1::ListJvmsResponse>(request);
    roll = {client.address(), reply.status(), {}};
    if (!reply.ok()) return;
    roll.jvms.assign(reply->jvms().begin(), reply->jvms().end());
    if (choose) choose(roll.jvms);
    {
      const std::scoped_lock lock(mutex);
      std::erase_if(roll.jvms, [&](const v1::Jvm& jvm) { return !seen.insert(jvm.id()).second; });
    }
    if (!visit) return;
    InParallel(roll.jvms.size(), kCallsPerDaemon, [&](size_t at) { visit(client, roll.jvms[at]); });
  });
  return rolls;
}

const Client* Fleet::Find(const std::string& server) const {
  const auto found = std::ranges::find(clients_, server, &Client::address);
  return found == clients_.end() ? nullptr : &*found;
}

}  // namespace jvmtap::fleet
