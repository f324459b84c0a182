// Samples native libraries' calls of malloc and its like, with the Java stack above each, and
// matches the frees. There is at most one.
#pragma once

#include <jvmti.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "agent/hotspot/import_hooks.h"
#include "agent/hotspot/internals.h"
#include "agent/hotspot/landmarks.h"
#include "agent/memory/allocation_sampler.h"
#include "agent/probes/stack_recorder.h"

namespace jvmtap::agent {

class MallocSampler final : public AllocationSampler {
 public:
  MallocSampler(JavaVM* vm, jvmtiEnv* jvmti, StackRecorder& stacks,
                const Internal<Landmarks>& landmarks, Mailbox& mailbox);

  // For the hooks, on any thread. They do nothing with null.
  void OnAllocation(void* block, size_t size, void* caller);
  void OnFree(void* block);

 private:
  static constexpr size_t kWays = 8;
  static constexpr size_t kBuckets = 8192;

  static size_t BucketOf(void* block);
  void Record(void* block, size_t size, void* caller);
  // 0 if the calling thread has none, or must not be asked for it.
  uint32_t JavaStack();

  std::string Enable() override;
  void Disable() override { hooks_.Remove(); }
  void Check(JNIEnv* jni, FrameBuilder& report) override;
  void ForgetSamples(JNIEnv* jni) override;
  void Describe(uint64_t origin, protozero::pbf_writer& site) const override;

  JavaVM* vm_;
  jvmtiEnv* jvmti_;
  StackRecorder& stacks_;
  const Internal<Landmarks>& landmarks_;
  const pid_t pid_ = getpid();
  ImportHooks hooks_;
  // The sampled blocks that are not freed. Each free reads one cache line of it.
  Pages<std::array<std::atomic<void*>, kWays>> blocks_{kBuckets};
  Pages<std::array<SampleWeight, kWays>> weights_{kBuckets};
};

}  // namespace jvmtap::agent
