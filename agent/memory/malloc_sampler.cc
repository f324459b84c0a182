#include "agent/memory/malloc_sampler.h"

#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "agent/jvm/references.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

// A block is sampled with the probability size / interval, and then stands for the larger of the
// two.
constexpr size_t kMallocIntervalBytes = 128 << 10;
constexpr size_t kLongestNameBytes = 80;

MallocSampler* malloc_sampler = nullptr;
thread_local uint64_t draws = 0;

void* Sampled(void* block, size_t size, void* caller) {
  malloc_sampler->OnAllocation(block, size, caller);
  return block;
}

void* HookedMalloc(size_t size) { return Sampled(malloc(size), size, __builtin_return_address(0)); }

void* HookedCalloc(size_t count, size_t size) {
  return Sampled(calloc(count, size), count * size, __builtin_return_address(0));
}

void* HookedMemalign(size_t alignment, size_t size) {
  return Sampled(memalign(alignment, size), size, __builtin_return_address(0));
}

void* HookedAlignedAlloc(size_t alignment, size_t size) {
  return Sampled(aligned_alloc(alignment, size), size, __builtin_return_address(0));
}

int HookedPosixMemalign(void** block, size_t alignment, size_t size) {
  const int error = posix_memalign(block, alignment, size);
  if (error == 0) Sampled(*block, size, __builtin_return_address(0));
  return error;
}

void* HookedStrdup(const char* text) {
  return Sampled(strdup(text), strlen(text) + 1, __builtin_return_address(0));
}

// The sample goes first, since another thread may get the address as soon as it is free.
void HookedFree(void* block) {
  malloc_sampler->OnFree(block);
  free(block);
}

void* UnsampledRealloc(void* block, size_t size) {
  malloc_sampler->OnFree(block);
  return realloc(block, size);
}

void* HookedRealloc(void* block, size_t size) {
  return Sampled(UnsampledRealloc(block, size), size, __builtin_return_address(0));
}

std::vector<ImportHook> AllocatorHooks() {
  const auto at = [](auto* function) { return reinterpret_cast<void*>(function); };
  return {{"free", at(free), at(HookedFree), at(HookedFree)},
          {"realloc", at(realloc), at(HookedRealloc), at(UnsampledRealloc)},
          {"malloc", at(malloc), at(HookedMalloc), nullptr},
          {"calloc", at(calloc), at(HookedCalloc), nullptr},
          {"memalign", at(memalign), at(HookedMemalign), nullptr},
          {"aligned_alloc", at(aligned_alloc), at(HookedAlignedAlloc), nullptr},
          {"posix_memalign", at(posix_memalign), at(HookedPosixMemalign), nullptr},
          {"strdup", at(strdup), at(HookedStrdup), nullptr}};
}

}  // namespace

MallocSampler::MallocSampler(JavaVM* vm, jvmtiEnv* jvmti, StackRecorder& stacks,
                             const Internal<Landmarks>& landmarks, Mailbox& mailbox)
    : AllocationSampler(fields::MemoryTask::MEMORY_TASK_SAMPLE_NATIVE, kMallocIntervalBytes, 0,
                        mailbox),
      vm_(vm),
      jvmti_(jvmti),
      stacks_(stacks),
      landmarks_(landmarks),
      hooks_(AllocatorHooks()) {
  malloc_sampler = this;
}

size_t MallocSampler::BucketOf(void* block) {
  return MixHash(0, reinterpret_cast<uintptr_t>(block)) % kBuckets;
}

void MallocSampler::OnAllocation(void* block, size_t size, void* caller) {
  // Threads that follow each other have the same storage, and must not repeat each other's draws.
  uint64_t& state = draws;
  if (state == 0) state = NowNs();
  if (block != nullptr && MixHash(MixHash(0, ++state), 0) % kMallocIntervalBytes < size)
    Record(block, size, caller);
}

void MallocSampler::Record(void* block, size_t size, void* caller) {
  const SiteTable::Visit visit(sites_);
  if (!visit.admitted()) return;
  const int error = errno;
  // In case its last owner freed it in a way that is not hooked.
  OnFree(block);
  const SampleWeight weight = sites_.Add(JavaStack(), reinterpret_cast<uintptr_t>(caller), size,
                                         std::max(size, kMallocIntervalBytes));
  errno = error;
  const size_t bucket = BucketOf(block);
  for (size_t way = 0; way < kWays; ++way) {
    if (void* none = nullptr; blocks_[bucket][way].compare_exchange_strong(none, block)) {
      weights_[bucket][way] = weight;
      return;
    }
  }
  sites_.Abandon(weight);
}

void MallocSampler::OnFree(void* block) {
  if (block == nullptr) return;
  const size_t bucket = BucketOf(block);
  for (size_t way = 0; way < kWays; ++way) {
    if (blocks_[bucket][way].load(std::memory_order_relaxed) != block) continue;
    const SiteTable::Visit visit(sites_);
    if (!visit.admitted() || blocks_[bucket][way] != block) return;
    sites_.Remove(weights_[bucket][way]);
    blocks_[bucket][way] = nullptr;
    return;
  }
}

uint32_t MallocSampler::JavaStack() {
  // Entering the JVM can mean waiting for a safepoint. In a forked child that never ends, nor does
  // it if it waits for a thread that needs the loader's lock while this one holds that.
  if (getpid() != pid_ || !hooks_.IsLoaderAtRest()) return 0;
  JNIEnv* jni = nullptr;
  if (vm_->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_6) != JNI_OK ||
      !landmarks_.get()->MayEnter(jni))
    return 0;
  Local<jthread> thread(jni);
  return jvmti_->GetCurrentThread(thread.out()) == JVMTI_ERROR_NONE && thread
             ? stacks_.RecordRunning(jni, thread.get())
             : 0;
}

std::string MallocSampler::Enable() {
  if (landmarks_.get() == nullptr) return landmarks_.why_not;
  if (!hooks_.CanInstall())
    return "the program that runs this JVM is not position-independent, so malloc cannot be hooked "
           "safely";
  hooks_.Install();
  return "";
}

void MallocSampler::Check(JNIEnv* /*jni*/, FrameBuilder& /*report*/) {
  if (sampling()) hooks_.Install();
}

void MallocSampler::ForgetSamples(JNIEnv* /*jni*/) {
  blocks_.Clear();
  weights_.Clear();
}

void MallocSampler::Describe(uint64_t origin, protozero::pbf_writer& site) const {
  Dl_info caller{};
  // A call may be a function's last instruction.
  dladdr(reinterpret_cast<void*>(origin - 1), &caller);
  const std::string_view path = caller.dli_fname != nullptr ? caller.dli_fname : "";
  site.add_bytes(fields::SampledSite::library,
                 std::string(path.substr(path.rfind('/') + 1, kLongestNameBytes)));
  std::array<char, 20> offset{'+', '0', 'x'};
  std::to_chars(&offset[3], &offset.back(), origin - reinterpret_cast<uintptr_t>(caller.dli_fbase),
                16);
  site.add_bytes(
      fields::SampledSite::function,
      std::string(std::string_view(caller.dli_sname != nullptr ? caller.dli_sname : offset.data())
                      .substr(0, kLongestNameBytes)));
}

}  // namespace jvmtap::agent
