// The workload Leaks, and what the tests of memory ask about it.
#pragma once

#include <filesystem>

#include "jvmtap/v1/memory.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {

inline constexpr int64_t kMegabyte = 1 << 20;
inline constexpr char kTracking[] = "-XX:NativeMemoryTracking=summary";

// The oldest and the newest JDK, or in a long run all.
inline std::vector<Jdk> SomeJdks(int oldest = 0) {
  std::vector<Jdk> jdks = Jdks(oldest);
  if (!LongRun() && jdks.size() > 2) jdks.erase(jdks.begin() + 1, jdks.end() - 1);
  return jdks;
}

#define ON_SOME_JDKS_FROM(oldest, Suite)                                   \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(SomeJdks(oldest)), \
                           ::testing::PrintToStringParamName())

inline Words LeaksArguments() {
  return {"Leaks", std::filesystem::absolute("test/e2e/memory/libleaks.so")};
}

// Returns when the daemon knows it.
inline std::unique_ptr<Process> StartLeaks(const Rig& rig, const Jdk& jdk, const Words& options,
                                           const std::string& name = "Leaks") {
  auto jvm = rig.Java(jdk, Join(options, LeaksArguments()), "name=" + name);
  jvm->Await("ready");
  rig.Settled(name);
  return jvm;
}

inline v1::GetMemoryResponse MemoryOf(const Rig& rig, const std::string& jvm = "") {
  v1::GetMemoryRequest request;
  request.set_jvm(jvm);
  return rig.Call<v1::GetMemoryResponse>(request);
}

inline v1::ResidentMemory FreshResident(const Rig& rig, const std::string& jvm = "") {
  v1::RefreshMemoryRequest request;
  request.set_jvm(jvm);
  rig.Call<v1::RefreshMemoryResponse>(request);
  return MemoryOf(rig, jvm).resident();
}

// Nothing if there is no such row.
inline std::optional<int64_t> RowOf(const v1::ResidentMemory& resident, v1::MemoryUse use) {
  const auto row = std::ranges::find(resident.rows(), use, &v1::ResidentRow::use);
  return row != resident.rows().end() ? std::optional(row->resident_bytes()) : std::nullopt;
}

}  // namespace jvmtap::rig
