// Every fault, on each JDK and collector, with every kind of event on.
#include "test/e2e/abuse/victim.h"

namespace jvmtap::rig {
namespace {

struct Cell {
  Jdk jdk;
  Collector collector;
  // Chooses the further options and the order of the faults.
  uint32_t number;
};
std::ostream& operator<<(std::ostream& out, const Cell& cell) {
  return out << cell.jdk << cell.collector.name;
}

// In a short run, each JDK gets one collector, which the seed chooses.
std::vector<Cell> Cells() {
  std::vector<Cell> cells;
  uint32_t turn = Seed() + 1;
  for (const Jdk& jdk : Jdks()) {
    const std::vector<Collector> collectors = CollectorsOf(jdk);
    for (size_t i = 0; i < collectors.size(); ++i) {
      if (LongRun() || i == turn % collectors.size())
        cells.push_back({jdk, collectors[i], Seed() + static_cast<uint32_t>(cells.size())});
    }
    turn += 3;
  }
  return cells;
}

class Abused : public testing::TestWithParam<Cell> {};
INSTANTIATE_TEST_SUITE_P(, Abused, testing::ValuesIn(Cells()), testing::PrintToStringParamName());

TEST_P(Abused, TheJvmSurvivesAndTheFiguresAddUp) {
  const auto& [jdk, collector, number] = GetParam();
  std::mt19937 random(number);
  const Rig rig;
  // The flight recorder does not fit in the tiny code cache.
  const std::string extra =
      number % 3 == 0
          ? "-XX:StartFlightRecording=settings=profile,filename=" + rig.dir() + "/recording.jfr"
          : "-XX:ReservedCodeCacheSize=4m";
  // A concurrent collector needs room to keep up on a busy machine.
  const std::string heap = collector.name.ends_with("Z") ? "-Xmx128m" : "-Xmx64m";
  Victim victim(rig, jdk, {.options = Join(collector.options, {heap, extra})});

  std::vector<Fault> faults = Faults();
  std::ranges::shuffle(faults, random);
  for (Fault& fault : faults) {
    if (!LongRun()) fault.amount /= 2;
    victim.Inflict(fault);
  }
  EXPECT_GT(StatisticOf(victim.Audit(), "stacks_verified"), 1000);
  // JDK 8 binds Unsafe before the other agent can tell its methods' names.
  if (jdk.major > 8) {
    victim.jvm().Say("measure");
    EXPECT_GT(victim.jvm().AwaitNumber("seen"), 1000) << "the other agent's hook was displaced";
  }

  const std::jthread switcher = SwitchEvents(rig, number);
  faults.resize(LongRun() ? 6 : 2);
  // Last, since it may end some of the JDK's own threads.
  faults.push_back({"full-heap", 300});
  for (const Fault& fault : faults) victim.Inflict(fault);
  victim.Audit(/*switched=*/true);
  victim.End(number % 2 == 0 ? "exit" : "halt");
}

class AbusedAtLength : public EachJdk {
 protected:
  void InflictAll(const Victim::Setting& setting) {
    Victim victim(rig, jdk, setting);
    victim.Audit(/*switched=*/true);
    for (const Fault& fault : Faults()) victim.Inflict({fault.name, fault.amount / 2});
    victim.Audit();
    victim.End("exit");
  }
};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(AbusedAtLength);
INSTANTIATE_TEST_SUITE_P(, AbusedAtLength,
                         testing::ValuesIn(LongRun() ? Jdks() : std::vector<Jdk>()),
                         testing::PrintToStringParamName());

TEST_P(AbusedAtLength, WithPlainJvmti) {
  InflictAll({.options = {"-Xmx64m"}, .agent_options = "internals=off"});
}

TEST_P(AbusedAtLength, AfterAnAttachAmidThreadsThatComeAndGo) {
  InflictAll({.options = {"-Xmx64m"},
              .attach_during = jdk.major >= 21 ? Fault{"virtual", 30'000} : Fault{"churn", 1000}});
}

TEST_P(AbusedAtLength, ByTenThousandThreadsAndAMillionVirtualOnes) {
  const std::vector<Collector> collectors = CollectorsOf(jdk);
  Victim victim(rig, jdk,
                {.options = collectors[(Seed() + jdk.major) % collectors.size()].options});
  victim.Inflict({"threads", 10'000});
  for (int i = 0; i < (jdk.major == Jdks().back().major ? 50 : 5); ++i)
    victim.Inflict({"virtual", 20'000});
  victim.Audit();
  victim.End("exit");
}

}  // namespace
}  // namespace jvmtap::rig
