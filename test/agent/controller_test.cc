#include "agent/control/controller.h"

#include <fnmatch.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <list>
#include <map>
#include <set>
#include <thread>

namespace jvmtap::agent {
namespace {

struct FakeThread final : SwitchedThread {
  explicit FakeThread(std::string name) : own_name(std::move(name)) {}

  const char* name() override { return own_name.c_str(); }
  Kinds kinds() override { return remembered; }
  void Switch(Kinds changed, Kinds kinds) override {
    ForEachKind(changed, [&](Kind kind) {
      Has(kinds, kind) ? raised |= Only(kind) : raised &= ~Only(kind);
      if (yields) std::this_thread::yield();
    });
    remembered = kinds;
  }

  std::string own_name;
  bool yields = false;
  std::atomic<Kinds> remembered{0};
  // What the JVM would raise on this thread.
  std::atomic<Kinds> raised{0};
};

struct FakeJvm final : Switchboard {
  void Switch(const Demand& wanted) override {
    demand = wanted;
    if (after_switch) after_switch();
  }
  void ForEachThread(const std::function<void(SwitchedThread&)>& visit) override {
    for (FakeThread& thread : threads) {
      visit(thread);
      if (after_switch) after_switch();
    }
  }
  std::string Arm(const Subscription& watch) override {
    if (watch.member == "missing") return "no such member";
    armed.insert(watch.id);
    return "";
  }
  void Disarm(const Subscription& watch) override { EXPECT_EQ(armed.erase(watch.id), 1); }

  Demand demand;
  std::list<FakeThread> threads;
  std::set<uint64_t> armed;
  std::function<void()> after_switch;
};

// What should be on, asked one kind and one thread at a time.
struct Model {
  bool IsDefault(Kind kind) const {
    if (!alive || !Has(available, kind) || Has(kWatchKinds, kind)) return false;
    if (!connected && !Has(kStandardKinds, kind)) return false;
    for (const KindChanges& changes : {callers, options, flags}) {
      if (Has(changes.named(), kind)) return Has(changes.on, kind);
    }
    return Has(kStandardKinds, kind);
  }
  // For a null `thread`, in the whole JVM.
  bool IsOn(Kind kind, const char* thread) const {
    return IsDefault(kind) || std::ranges::any_of(subscriptions, [&](const Subscription& s) {
             return Has(s.kinds, kind) &&
                    (s.threads.empty() ||
                     (thread != nullptr && fnmatch(s.threads.c_str(), thread, 0) == 0));
           });
  }
  Kinds On(const char* thread) const {
    Kinds kinds = 0;
    ForEachKind(kAllKinds, [&](Kind kind) { kinds |= IsOn(kind, thread) ? Only(kind) : 0; });
    return kinds;
  }
  bool Accepts(const Subscription& s) const {
    return alive && connected && subscriptions.size() < kMaxSubscriptions &&
           (s.kinds & ~available) == 0 &&
           (s.threads.empty() || (s.kinds & ~kPerThreadKinds) == 0) &&
           ((s.kinds & kWatchKinds) == 0 || s.member != "missing");
  }

  Kinds available;
  KindChanges options, flags{}, callers{};
  bool alive = true;
  bool connected = false;
  std::vector<Subscription> subscriptions{};
};

int Below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

Kinds SomeKinds(Kinds of) {
  Kinds kinds = 0;
  for (int tries = 1 + Below(4); tries > 0; --tries)
    kinds |= Only(static_cast<Kind>(Below(kKindCount)));
  return kinds & of;
}

KindChanges SomeChanges() {
  KindChanges changes;
  changes.Set(SomeKinds(kAllKinds), true);
  changes.Set(SomeKinds(kAllKinds), false);
  return changes;
}

std::string SomeText(std::string_view letters) {
  std::string text;
  for (int length = Below(4); length > 0; --length)
    text += letters[Below(static_cast<int>(letters.size()))];
  return text;
}

class Trial {
 public:
  void Step() {
    const int choice = Below(100);
    if (choice < 30) {
      Subscribe();
    } else if (choice < 42) {
      const uint64_t id = 1 + Below(static_cast<int>(last_id_) + 1);
      controller_.Unsubscribe(id);
      std::erase_if(model_.subscriptions, [&](const Subscription& s) { return s.id == id; });
    } else if (choice < 62) {
      // It must have its kinds at once, with no Update.
      controller_.OnThreadStart(jvm_.threads.emplace_back(SomeText("ab")));
      return Check();
    } else if (choice < 70) {
      if (!jvm_.threads.empty())
        jvm_.threads.erase(
            std::next(jvm_.threads.begin(), Below(static_cast<int>(jvm_.threads.size()))));
    } else if (choice < 76) {
      now_ns_ += Controller::kRescanNs;
      if (!jvm_.threads.empty()) jvm_.threads.back().own_name = SomeText("ab");
      return Update(/*was_renamed=*/true);
    } else if (choice < 84) {
      controller_.SetCallerDefaults(model_.callers = SomeChanges());
    } else if (choice < 90) {
      controller_.SetFlagDefaults(model_.flags = SomeChanges());
    } else if (choice < 99) {
      SetDaemon(Below(4) != 0);
    } else if (Below(3) == 0) {
      controller_.Stop();
      model_.alive = false;
    }
    Update();
  }

  void SetDaemon(bool connected) {
    controller_.SetDaemon(model_.connected = connected);
    model_.flags = model_.callers = {};
    model_.subscriptions.clear();
  }

  void Update(bool was_renamed = false) {
    std::erase_if(model_.subscriptions,
                  [&](const Subscription& s) { return s.until_ns <= now_ns_ || !model_.alive; });
    // What is on before and after must be on throughout.
    std::map<FakeThread*, Kinds> kept;
    for (FakeThread& thread : jvm_.threads)
      kept[&thread] = was_renamed ? 0
                                  : (jvm_.demand.everywhere | thread.raised) &
                                        model_.On(thread.own_name.c_str());
    jvm_.after_switch = [&] {
      for (const auto& [thread, kinds] : kept)
        RC_ASSERT(((jvm_.demand.everywhere | thread->raised) & kinds) == kinds);
    };
    const int64_t due_ns = controller_.Update(now_ns_);
    jvm_.after_switch = {};
    for (const Subscription& subscription : model_.subscriptions)
      RC_ASSERT(due_ns <= subscription.until_ns);
    Check();
  }

 private:
  void Subscribe() {
    Subscription s{++last_id_,
                   0,
                   SomeText("ab**"),
                   Below(50),
                   static_cast<uint32_t>(1 + Below(6)),
                   now_ns_ + (1 + Below(5)) * Controller::kRescanNs,
                   "Type",
                   Below(5) == 0 ? "missing" : "member"};
    s.kinds = SomeKinds(Below(4) == 0 ? kAllKinds : kPerThreadKinds);
    const bool accepted = model_.Accepts(s);
    RC_ASSERT(controller_.Subscribe(s).empty() == accepted);
    if (accepted) model_.subscriptions.push_back(s);
  }

  void Check() {
    RC_ASSERT(jvm_.demand.everywhere == model_.On(nullptr));
    for (FakeThread& thread : jvm_.threads)
      RC_ASSERT(thread.raised.load() == (model_.On(thread.own_name.c_str()) & ~model_.On(nullptr)));
    std::set<uint64_t> watches;
    Kinds subscribed = 0;
    for (const Subscription& s : model_.subscriptions) {
      if ((s.kinds & kWatchKinds) != 0) watches.insert(s.id);
      subscribed |= s.kinds;
      ForEachKind(s.kinds, [&](Kind kind) {
        const Demand::Singles singles = jvm_.demand.singles[IndexOf(kind)];
        RC_ASSERT(singles.threshold_ns <= s.threshold_ns);
        RC_ASSERT(singles.one_in != 0U);
        RC_ASSERT(s.one_in % singles.one_in == 0U);
      });
    }
    RC_ASSERT(jvm_.armed == watches);
    RC_ASSERT(jvm_.demand.somewhere == (subscribed & ~model_.On(nullptr)));
    ForEachKind(~subscribed, [&](Kind kind) {
      RC_ASSERT(jvm_.demand.singles[IndexOf(kind)].one_in ==
                (model_.IsDefault(kind) && !Has(kStandardKinds, kind) ? 1U : 0U));
    });
  }

  Model model_{kAllKinds & ~SomeKinds(kAllKinds), SomeChanges()};
  FakeJvm jvm_;
  Controller controller_{jvm_, model_.available, model_.options};
  int64_t now_ns_ = 0;
  uint64_t last_id_ = 0;
};

TEST(Controller, AgreesWithASimpleModel) {
  EXPECT_TRUE(rc::check([] {
    Trial trial;
    trial.Update();
    trial.SetDaemon(true);
    trial.Update();
    for (int steps = Below(120); steps > 0; --steps) trial.Step();
  }));
}

TEST(Controller, RefusesMoreSubscriptionsThanItHasRoomFor) {
  FakeJvm jvm;
  Controller controller(jvm, kAllKinds, {});
  controller.SetDaemon(true);
  Subscription subscription{1, Only(Kind::kClassLoad), "a*", 0, 1, INT64_MAX, "", ""};
  for (size_t i = 0; i < kMaxSubscriptions; ++i) EXPECT_EQ(controller.Subscribe(subscription), "");
  EXPECT_EQ(controller.Subscribe(subscription), "it has too many subscriptions");
}

TEST(Controller, AThreadThatStartsDuringAChangeEndsUpRight) {
  FakeJvm jvm;
  Controller controller(jvm, kAllKinds, {});
  const Kinds first = Only(Kind::kClassLoad, Kind::kThreadEnd);
  const Kinds second = Only(Kind::kFieldRead, Kind::kFieldWrite);
  for (int round = 0; round < 300; ++round) {
    jvm.threads.clear();
    controller.SetDaemon(true);
    controller.Subscribe({1, first, "a*", 0, 1, INT64_MAX, "", ""});
    controller.Update(0);
    FakeThread& thread = jvm.threads.emplace_back("ab");
    thread.yields = true;
    std::atomic<bool> running = false;
    std::thread starting([&] {
      running = true;
      controller.OnThreadStart(thread);
    });
    while (!running) std::this_thread::yield();
    controller.Unsubscribe(1);
    controller.Subscribe({2, second, "*b", 0, 1, INT64_MAX, "", ""});
    controller.Update(0);
    starting.join();
    ASSERT_EQ(thread.raised, second) << "in round " << round;
  }
}

}  // namespace
}  // namespace jvmtap::agent
