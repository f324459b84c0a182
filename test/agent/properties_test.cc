// The trace core against simple models, over random sequences of calls.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <deque>
#include <map>
#include <set>

#include "agent/trace/trace.h"
#include "test/agent/waits_fixture.h"

namespace jvmtap::agent {
namespace {

int Upto(int last) { return *rc::gen::resize(100, rc::gen::inRange(0, last + 1)); }

TEST(Properties, ABufferIsInOnePlaceAndIsRefusedOnlyWhenAllAreInUse) {
  EXPECT_TRUE(rc::check([] {
    Doorbell bell;
    Statistics statistics;
    const size_t capacity = 1 + Upto(6);
    BufferPool pool(capacity * sizeof(EventBuffer), bell, statistics);
    std::vector<EventBuffer*> held;
    std::set<EventBuffer*> submitted;
    size_t peak = 0;
    uint64_t serial = 0;
    for (int steps = Upto(60); steps > 0; --steps) {
      if (const int choice = Upto(4); choice < 2) {
        EventBuffer* buffer = pool.Take();
        RC_ASSERT((buffer == nullptr) == (held.size() + submitted.size() == capacity));
        if (buffer == nullptr) continue;
        RC_ASSERT(std::ranges::count(held, buffer) == 0 && !submitted.contains(buffer));
        RC_ASSERT(std::exchange(buffer->count, 1) == 0U);
        RC_ASSERT(std::exchange(serial, buffer->serial) < buffer->serial);
        held.insert(held.begin() + Upto(static_cast<int>(held.size())), buffer);
      } else if (choice < 4 && !held.empty()) {
        pool.Submit(*submitted.insert(held.back()).first);
        held.pop_back();
      } else {
        std::vector<EventBuffer*> collected;
        pool.Collect(collected);
        RC_ASSERT(std::ranges::is_permutation(collected, std::exchange(submitted, {})));
        for (EventBuffer* buffer : collected) pool.Return(buffer);
      }
      peak = std::max(peak, held.size() + submitted.size());
      RC_ASSERT(pool.in_use() == held.size() + submitted.size());
      RC_ASSERT(pool.peak() == peak && pool.allocated() == peak);
    }
  }));
}

// A thread's waits, each as its start and duration.
using WaitsByThread = std::map<int64_t, std::deque<std::pair<int64_t, int64_t>>>;

// Crosses the events off, and returns how many waits before them it passed over.
size_t CrossOff(const std::vector<WaitEvent>& events, WaitsByThread& ended) {
  size_t missing = 0;
  for (const WaitEvent& event : events) {
    auto& waits = ended[event.thread];
    const auto found = std::ranges::find(waits, std::pair(event.start_ns, event.duration_ns));
    RC_ASSERT(found != waits.end());
    missing += found - waits.begin();
    waits.erase(waits.begin(), found + 1);
  }
  for (const auto& [thread, waits] : std::exchange(ended, {})) missing += waits.size();
  return missing;
}

TEST(Properties, EveryWaitIsOpenOrArrivesInOrderOrIsCountedAsDropped) {
  EXPECT_TRUE(rc::check([] {
    // Room for only a few buffers.
    WaitsOfThreads table(Trace::kFixedBytes + (4 + Upto(3)) * 3 * sizeof(EventBuffer));
    std::map<int64_t, int64_t> open;
    WaitsByThread ended;
    size_t missing = 0;
    for (int64_t now = 1, last = Upto(150); now < last; ++now) {
      // Some of these want the same slots.
      const int64_t thread = 1 + Upto(2) * 5 + Upto(2) * int64_t{WaitTable::kSlots};
      WaitSlot* slot = table.trace->waits.Claimed(thread);
      RC_ASSERT((slot != nullptr) == open.contains(thread));
      if (const int choice = Upto(15); choice == 0) {
        missing += CrossOff(table.Drain(), ended);
      } else if (slot == nullptr) {
        RC_ASSERT(table.Begin(thread, open[thread] = now) != nullptr);
      } else if (const int64_t start = open.extract(thread).mapped(); choice == 1) {
        table.trace->waits.Cancel(*slot, now);
      } else {
        table.trace->waits.End(*slot, now);
        ended[thread].emplace_back(start, now - start);
      }
    }
    std::map<int64_t, int64_t> seen;
    table.trace->waits.ForEachOpenWait([&](WaitSlot&, uint32_t, const OpenWait& wait) {
      seen[wait.event.thread] = wait.event.start_ns;
    });
    RC_ASSERT(seen == open);
    missing += CrossOff(table.Drain(), ended);
    RC_ASSERT(missing == table.trace->statistics.Total(Statistic::kDroppedNoBuffer));
  }));
}

TEST(Properties, AnIdMeansOneTextAndIsSentOnceBeforeItsGenerationGoes) {
  EXPECT_TRUE(rc::check([] {
    Dictionary dictionary(1 << 16);
    std::map<std::string, uint32_t> current;
    std::set<uint32_t> given;
    std::map<uint32_t, std::string> unsent;
    for (int steps = Upto(80); steps >= 0; --steps) {
      if (const int choice = Upto(9); choice == 0 || steps == 0) {
        dictionary.SendNew([&](const Definition& definition) {
          RC_ASSERT(unsent.contains(definition.id));
          RC_ASSERT(unsent.extract(definition.id).mapped() == definition.key);
        });
        RC_ASSERT(unsent.empty());
      } else if (choice == 1) {
        if (dictionary.TryStartGeneration()) current.clear();
      } else {
        // Long enough to fill a generation, and alike enough to come again.
        const std::string text(Upto(1) == 0 ? Upto(9) : 1000 + Upto(24),
                               static_cast<char>(Upto(2)));
        const uint32_t id = Dictionary::Writer(dictionary).Text(text);
        if (current.contains(text)) {
          RC_ASSERT(id == current[text]);
        } else if (id == 0) {
          RC_ASSERT(dictionary.nearly_full());
        } else {
          RC_ASSERT(given.insert(id).second);
          unsent[current[text] = id] = text;
        }
      }
    }
  }));
}

}  // namespace
}  // namespace jvmtap::agent
