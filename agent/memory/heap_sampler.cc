#include "agent/memory/heap_sampler.h"

#include <vector>

#include "agent/jvm/references.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr jint kHeapIntervalBytes = 512 << 10;
constexpr int64_t kFollowNs = 3600 * kSecondNs;
constexpr int kSlotProbes = 32;

HeapSampler* heap_sampler = nullptr;

// Marks a slot that is being filled.
jweak Claimed() { return reinterpret_cast<jweak>(1); }

// The JVM samples an object with the probability 1 - exp(-size / interval). The agent links no
// maths library, so this takes the exponential by squaring.
uint64_t HeapWeightBytes(jlong size) {
  if (size > 32 * jlong{kHeapIntervalBytes}) return size;
  const double step = static_cast<double>(size) / kHeapIntervalBytes / 1024;
  double probability = step - step * step / 2;
  for (int i = 0; i < 10; ++i) probability *= 2 - probability;
  return static_cast<uint64_t>(static_cast<double>(size) / probability);
}

jvmtiCapabilities SamplingCapability() {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_sampled_object_alloc_events = 1;
  return capabilities;
}

}  // namespace

HeapSampler::HeapSampler(JavaVM* vm, Trace& trace, StackRecorder& stacks, int java_major,
                         Mailbox& mailbox)
    : AllocationSampler(fields::MemoryTask::MEMORY_TASK_SAMPLE_HEAP, kHeapIntervalBytes, kFollowNs,
                        mailbox),
      vm_(vm),
      trace_(trace),
      stacks_(stacks),
      java_major_(java_major) {
  heap_sampler = this;
}

std::string HeapSampler::why_not() const {
  return java_major_ < 11
             ? "sampling the heap needs JDK 11: compare two baselines taken with --classes instead"
             : "";
}

std::string HeapSampler::Enable() {
  if (java_major_ < 11) return why_not();
  if (jvmti_ == nullptr &&
      vm_->GetEnv(reinterpret_cast<void**>(&jvmti_), JVMTI_VERSION_11) != JNI_OK)
    return "the JVM refused a JVMTI environment";
  const jvmtiCapabilities capability = SamplingCapability();
  if (jvmti_->AddCapabilities(&capability) != JVMTI_ERROR_NONE)
    return "another profiler is sampling the heap, and the JVM allows only one";
  jvmtiEventCallbacks callbacks{};
  callbacks.SampledObjectAlloc = OnSample;
  jvmti_->SetEventCallbacks(&callbacks, sizeof(callbacks));
  jvmti_->SetHeapSamplingInterval(kHeapIntervalBytes);
  if (jvmti_->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, nullptr) ==
      JVMTI_ERROR_NONE)
    return "";
  Disable();
  return "the JVM refused to sample the heap";
}

void HeapSampler::Disable() {
  jvmti_->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, nullptr);
  const jvmtiCapabilities capability = SamplingCapability();
  jvmti_->RelinquishCapabilities(&capability);
}

void JNICALL HeapSampler::OnSample(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread thread, jobject object,
                                   jclass type, jlong size) {
  heap_sampler->Record(jni, thread, object, type, size);
}

void HeapSampler::Record(JNIEnv* jni, jthread thread, jobject object, jclass type, jlong size) {
  const SiteTable::Visit visit(sites_);
  if (!visit.admitted() || size <= 0) return;
  Allocated<char> signature(jvmti_);
  jvmti_->GetClassSignature(type, signature.out(), nullptr);
  const uint32_t stack = stacks_.RecordRunning(jni, thread);
  const SampleWeight weight =
      sites_.Add(stack, Dictionary::Writer(trace_.dictionary).Text(signature.text()), size,
                 HeapWeightBytes(size));
  for (int probe = 0; probe < kSlotProbes; ++probe) {
    Sample& sample = samples_[MixHash(0, next_slot_++) % kSamples];
    if (jweak free = nullptr; !sample.object.compare_exchange_strong(free, Claimed())) continue;
    sample.weight = weight;
    // Rounded up, so that it never seems to be from before a collection that it came after.
    sample.born_ms = static_cast<uint32_t>((NowNs() - start_ns_) / kMillisecondNs + 1);
    jweak reference = NewWeak(jni, object);
    sample.object = reference;
    if (reference != nullptr) return;
    break;
  }
  sites_.Abandon(weight);
}

void HeapSampler::Check(JNIEnv* jni, FrameBuilder& report) {
  std::vector<uint32_t> sites;
  std::vector<uint64_t> bytes;
  std::vector<uint32_t> born_ms;
  for (size_t i = 0; i < kSamples; ++i) {
    Sample& sample = samples_[i];
    jweak object = sample.object;
    if (object == nullptr || object == Claimed()) continue;
    if (jni->IsSameObject(object, nullptr) == JNI_TRUE) {
      jni->DeleteWeakGlobalRef(object);
      sites_.Remove(sample.weight);
      sample.object = nullptr;
    } else {
      sites.push_back(sample.weight.site);
      bytes.push_back(sample.weight.bytes);
      born_ms.push_back(sample.born_ms);
    }
  }
  protozero::pbf_writer writer = report.writer();
  writer.add_packed_uint32(fields::Allocations::live_site, sites.begin(), sites.end());
  writer.add_packed_uint64(fields::Allocations::live_bytes, bytes.begin(), bytes.end());
  writer.add_packed_uint32(fields::Allocations::live_born_ms, born_ms.begin(), born_ms.end());
}

void HeapSampler::ForgetSamples(JNIEnv* jni) {
  for (size_t i = 0; i < kSamples; ++i) {
    if (jweak object = samples_[i].object) jni->DeleteWeakGlobalRef(object);
  }
  samples_.Clear();
}

void HeapSampler::Describe(uint64_t origin, protozero::pbf_writer& site) const {
  site.add_uint32(fields::SampledSite::class_signature, static_cast<uint32_t>(origin));
}

}  // namespace jvmtap::agent
