#include "agent/probes/stack_recorder.h"

#include "agent/jvm/references.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kMaxFrames = fields::Limit::LIMIT_STACK_FRAMES;

uint64_t Checksum(std::span<const jvmtiFrameInfo> frames) {
  uint64_t hash = 0;
  for (const jvmtiFrameInfo& frame : frames) {
    hash = MixHash(MixHash(hash, reinterpret_cast<uintptr_t>(frame.method)), frame.location);
  }
  return hash;
}

}  // namespace

StackRecorder::StackRecorder(jvmtiEnv* jvmti, Trace& trace, const FrameWalker* walker, bool verify)
    : jvmti_(jvmti), trace_(trace), walker_(walker), verify_(verify) {}

uint32_t StackRecorder::RecordCurrent(JNIEnv* jni, jthread current, bool is_virtual) {
  // Part of a virtual thread's stack may be in the heap.
  if (walker_ == nullptr || is_virtual || self_check_failed_)
    return Walk(jni, current, nullptr, {});
  const std::optional<RawStack> raw = walker_->Top(jni);
  if (!raw) return Walk(jni, current, nullptr, {});
  const KnownStack known = MatchShape(trace_.dictionary, *raw);
  if (known.id == 0 || verify_ || self_checks_left_.load(std::memory_order_relaxed) > 0) {
    return Walk(jni, current, &*raw, known);
  }
  Count(known, Statistic::kStacksReused, Statistic::kFramesReused);
  return known.id;
}

uint32_t StackRecorder::RecordRunning(JNIEnv* jni, jthread current) {
  std::array<jvmtiFrameInfo, kMaxFrames + 1> buffer;
  jint count = 0;
  if (jvmti_->GetStackTrace(current, 0, buffer.size(), buffer.data(), &count) != JVMTI_ERROR_NONE)
    return 0;
  const std::span frames(buffer.data(), std::min<size_t>(count, kMaxFrames));
  Dictionary::Writer writer(trace_.dictionary);
  return InternStack(jni, writer, frames, count > std::ssize(frames));
}

void StackRecorder::Count(KnownStack stack, Statistic stacks, Statistic frames) {
  trace_.statistics.Add(stacks);
  trace_.statistics.Add(frames, stack.frames);
  if (stack.truncated != 0) trace_.statistics.Add(Statistic::kStacksTruncated);
}

uint32_t StackRecorder::Walk(JNIEnv* jni, jthread current, const RawStack* raw,
                             KnownStack matched) {
  std::array<jvmtiFrameInfo, kMaxFrames + 1> buffer;
  jint count = 0;
  // A null thread would mean the same, but on JDK 21 it stops every virtual thread from mounting.
  if (jvmti_->GetStackTrace(current, 0, buffer.size(), buffer.data(), &count) != JVMTI_ERROR_NONE) {
    trace_.statistics.Add(Statistic::kStacksUnknown);
    return 0;
  }
  const std::span all(buffer.data(), count);
  const bool truncated = all.size() > kMaxFrames;
  const std::span frames = all.first(all.size() - (truncated ? 1 : 0));
  KnownStack known{0, static_cast<uint16_t>(frames.size()), truncated,
                   raw != nullptr ? Checksum(all) : 0};

  if (matched.id != 0) {
    trace_.statistics.Add(Statistic::kStacksVerified);
    if (!verify_) self_checks_left_.fetch_sub(1, std::memory_order_relaxed);
    if (matched.checksum == known.checksum) {
      Count(matched, Statistic::kStacksReused, Statistic::kFramesReused);
      return matched.id;
    }
    // A class may have been redefined since the match, which then no longer holds.
    const std::optional<RawStack> now = walker_->Top(jni);
    if (now && MatchShape(trace_.dictionary, *now).id == matched.id) {
      trace_.statistics.Add(Statistic::kStacksWrong);
      self_check_failed_.store(true, std::memory_order_relaxed);
    }
  }

  Count(known, Statistic::kStacksWalked, Statistic::kFramesWalked);
  // A top frame that is not native waits in monitorenter, which the interpreter has already stepped
  // over. The byte before is on the same line in either case.
  if (!frames.empty() && frames[0].location > 0) --frames[0].location;
  Dictionary::Writer writer(trace_.dictionary);
  known.id = InternStack(jni, writer, frames, truncated);
  if (known.id == 0) {
    trace_.statistics.Add(Statistic::kStacksUnknown);
  } else if (raw != nullptr && !trace_.dictionary.nearly_full()) {
    // A shape is larger than its stack, so the last room is kept for stacks.
    Learn(writer, *raw, all, known);
  }
  // New stacks can use up the rest long before the sender's next round.
  if (trace_.dictionary.nearly_full() &&
      announced_full_.exchange(writer.generation()) != writer.generation())
    trace_.sender_bell.Ring();
  return known.id;
}

uint32_t StackRecorder::RecordOther(JNIEnv* jni, jthread thread,
                                    const std::function<bool()>& still_wanted) {
  // The frames may return at any time. Their classes can then be half unloaded after two pauses,
  // and asking for a name would crash the JVM.
  const uint64_t collections = collections_;
  // Unlike GetStackTrace, this needs no safepoint for an unmounted virtual thread on JDK 21.
  Allocated<jvmtiStackInfo> info(jvmti_);
  const jvmtiError error = jvmti_->GetThreadListStackTraces(1, &thread, kMaxFrames + 1, info.out());
  if (!still_wanted() || error != JVMTI_ERROR_NONE || info.get() == nullptr ||
      info.get()->frame_count == 0)
    return 0;
  const jint count = info.get()->frame_count;
  const std::span frames(info.get()->frame_buffer, std::min<size_t>(count, kMaxFrames));
  Dictionary::Writer writer(trace_.dictionary);
  return InternStack(jni, writer, frames, count > std::ssize(frames), collections);
}

void StackRecorder::Learn(Dictionary::Writer& writer, RawStack raw,
                          std::span<const jvmtiFrameInfo> frames, KnownStack known) {
  for (size_t i = 0; i < kScratchCount; ++i) {
    if (scratch_busy_[i].test_and_set(std::memory_order_acquire)) continue;
    Shape shape(raw, scratch_[i]);
    if (walker_->Describe(frames, known.truncated != 0, shape)) LearnShape(writer, shape, known);
    scratch_busy_[i].clear(std::memory_order_release);
    return;
  }
}

uint32_t StackRecorder::InternStack(JNIEnv* jni, Dictionary::Writer& writer,
                                    std::span<const jvmtiFrameInfo> frames, bool truncated,
                                    std::optional<uint64_t> collections) {
  // The frame ids, then whether the stack is truncated.
  std::array<uint32_t, kMaxFrames + 1> ids;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (collections && *collections != collections_) return 0;
    ids[i] = InternFrame(jni, writer, frames[i]);
    if (ids[i] == 0) return 0;
  }
  ids[frames.size()] = truncated ? 1 : 0;
  const std::string_view key = BytesOf<uint32_t>({ids.data(), frames.size() + 1});
  const uint32_t id = writer.Find(DefinitionKind::kStack, key);
  return id != 0 ? id : writer.Add(DefinitionKind::kStack, key, {ids[frames.size()], 0});
}

uint32_t StackRecorder::InternFrame(JNIEnv* jni, Dictionary::Writer& writer,
                                    const jvmtiFrameInfo& frame) {
  // A redefined method keeps its jmethodID but may have other lines.
  const std::array<uint64_t, 3> place = {
      reinterpret_cast<uintptr_t>(frame.method), static_cast<uint64_t>(frame.location),
      walker_ != nullptr ? FrameWalker::MethodOf(frame.method) : 0};
  const std::string_view key = BytesOf<uint64_t>(place);
  if (const uint32_t id = writer.Find(DefinitionKind::kFrame, key)) return id;
  const uint32_t method = InternMethod(jni, writer, frame.method);
  return method == 0 ? 0 : writer.Add(DefinitionKind::kFrame, key, {method, LineOf(frame)});
}

// HotSpot never gives a jmethodID to another method. The names are taken now, while the class is
// still loaded.
uint32_t StackRecorder::InternMethod(JNIEnv* jni, Dictionary::Writer& writer, jmethodID method) {
  const std::string_view key = BytesOf<jmethodID>({&method, 1});
  if (const uint32_t id = writer.Find(DefinitionKind::kMethod, key)) return id;
  Local<jclass> type(jni);
  Allocated<char> signature(jvmti_);
  Allocated<char> name(jvmti_);
  if (jvmti_->GetMethodDeclaringClass(method, type.out()) != JVMTI_ERROR_NONE ||
      jvmti_->GetClassSignature(type.get(), signature.out(), nullptr) != JVMTI_ERROR_NONE ||
      jvmti_->GetMethodName(method, name.out(), nullptr, nullptr) != JVMTI_ERROR_NONE) {
    return 0;
  }
  const std::array<uint32_t, 2> texts = {writer.Text(signature.text()), writer.Text(name.text())};
  return texts[0] == 0 || texts[1] == 0 ? 0 : writer.Add(DefinitionKind::kMethod, key, texts);
}

uint32_t StackRecorder::LineOf(const jvmtiFrameInfo& frame) {
  jint count = 0;
  Allocated<jvmtiLineNumberEntry> table(jvmti_);
  if (jvmti_->GetLineNumberTable(frame.method, &count, table.out()) != JVMTI_ERROR_NONE) return 0;
  // A compiled synchronized method waits for its monitor at location -1. The table is not sorted.
  const jlocation location = std::max<jlocation>(frame.location, 0);
  jvmtiLineNumberEntry best{-1, 0};
  for (const jvmtiLineNumberEntry& entry : std::span(table.get(), count)) {
    if (entry.start_location <= location && entry.start_location > best.start_location)
      best = entry;
  }
  return best.line_number;
}

}  // namespace jvmtap::agent
