// Turns a thread's stack into a dictionary id. Any Java thread may call, without blocking.
#pragma once

#include <jvmti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "agent/hotspot/frame_walker.h"
#include "agent/trace/pages.h"
#include "agent/trace/shape_tree.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

// Whether taking another thread's stack is a safepoint.
inline bool StacksStopTheWorld(int java_major) { return java_major < 16; }

class StackRecorder {
 public:
  // Without a `walker` every stack is taken with GetStackTrace. With `verify` every reused stack
  // is compared with GetStackTrace; otherwise only the first few are.
  StackRecorder(jvmtiEnv* jvmti, Trace& trace, const FrameWalker* walker, bool verify);

  // The calling thread's stack, or 0 if it is unknown.
  uint32_t RecordCurrent(JNIEnv* jni, jthread current, bool is_virtual);

  // The same for a thread that is at work rather than about to wait. No stack is reused.
  uint32_t RecordRunning(JNIEnv* jni, jthread current);

  // Another thread's stack, or 0 if it is unknown or `still_wanted()`, which is asked as soon as
  // the stack has been taken, says no. It stops that thread briefly, and on JDK 8 and 11 all
  // threads.
  uint32_t RecordOther(JNIEnv* jni, jthread thread, const std::function<bool()>& still_wanted);

  // To be called at each pause of the collector.
  void OnCollection() { ++collections_; }

 private:
  static constexpr size_t kScratchCount = 4;
  static constexpr size_t kScratchWords = 6144;

  void Count(KnownStack stack, Statistic stacks, Statistic frames);
  // Asks the JVM. `raw` is null if the stack cannot be reused; `matched` is to be checked.
  uint32_t Walk(JNIEnv* jni, jthread current, const RawStack* raw, KnownStack matched);
  void Learn(Dictionary::Writer& writer, RawStack raw, std::span<const jvmtiFrameInfo> frames,
             KnownStack known);
  // Gives up if `collections` is set and no longer current.
  uint32_t InternStack(JNIEnv* jni, Dictionary::Writer& writer,
                       std::span<const jvmtiFrameInfo> frames, bool truncated,
                       std::optional<uint64_t> collections = {});
  uint32_t InternFrame(JNIEnv* jni, Dictionary::Writer& writer, const jvmtiFrameInfo& frame);
  uint32_t InternMethod(JNIEnv* jni, Dictionary::Writer& writer, jmethodID method);
  uint32_t LineOf(const jvmtiFrameInfo& frame);

  jvmtiEnv* jvmti_;
  Trace& trace_;
  const FrameWalker* walker_;
  const bool verify_;
  std::atomic<uint64_t> collections_{0};
  // The last generation that the sender was woken for.
  std::atomic<uint32_t> announced_full_{0};
  std::atomic<int> self_checks_left_{256};
  // One wrong stack ends all reuse.
  std::atomic<bool> self_check_failed_{false};
  // Too large for an application thread's stack, which may be nearly used up.
  Pages<std::array<uint64_t, kScratchWords>> scratch_{kScratchCount};
  std::array<std::atomic_flag, kScratchCount> scratch_busy_{};
};

}  // namespace jvmtap::agent
