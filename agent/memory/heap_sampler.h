// Samples Java objects as they are allocated, and follows them through weak references. There is at
// most one.
#pragma once

#include <jvmti.h>

#include <atomic>

#include "agent/memory/allocation_sampler.h"
#include "agent/probes/stack_recorder.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

class HeapSampler final : public AllocationSampler {
 public:
  HeapSampler(JavaVM* vm, Trace& trace, StackRecorder& stacks, int java_major, Mailbox& mailbox);

  // Empty if this JVM can do it.
  std::string why_not() const;

 private:
  static constexpr size_t kSamples = 32768;

  struct Sample {
    // Null in a free slot.
    std::atomic<jweak> object;
    SampleWeight weight;
    uint32_t born_ms;
  };

  static void JNICALL OnSample(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread, jobject object,
                               jclass type, jlong size);
  void Record(JNIEnv* jni, jthread thread, jobject object, jclass type, jlong size);

  std::string Enable() override;
  void Disable() override;
  void Check(JNIEnv* jni, FrameBuilder& report) override;
  void ForgetSamples(JNIEnv* jni) override;
  void Describe(uint64_t origin, protozero::pbf_writer& site) const override;

  JavaVM* vm_;
  // Its own, made when first needed, so that it holds nothing in the agent's.
  jvmtiEnv* jvmti_ = nullptr;
  Trace& trace_;
  StackRecorder& stacks_;
  const int java_major_;
  Pages<Sample> samples_{kSamples};
  std::atomic<uint64_t> next_slot_{0};
};

}  // namespace jvmtap::agent
