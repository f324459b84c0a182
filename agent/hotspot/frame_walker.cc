#include "agent/hotspot/frame_walker.h"

#include <algorithm>

namespace jvmtap::agent {
namespace {

constexpr uintptr_t kWord = sizeof(uintptr_t);

// Slots of an interpreted frame and of an entry frame.
constexpr uintptr_t kCallerSpBelowFp = 1 * kWord;
constexpr uintptr_t kMethodBelowFp = 3 * kWord;
constexpr uintptr_t kCallWrapperBelowFp = 6 * kWord;

// RawStack::top is the pc, under the distance in words from sp to fp if the frame is interpreted.
constexpr int kPcBits = 47;

}  // namespace

FrameWalker::FrameWalker(const VmStructs& structs, const JavaThreadLayout& threads, int java_major)
    : threads_(threads),
      code_(structs),
      thread_anchor_(structs.Require({"JavaThread"}, "_anchor")),
      call_anchor_(structs.Require({"JavaCallWrapper"}, "_anchor")),
      anchor_sp_(structs.Require({"JavaFrameAnchor"}, "_last_Java_sp")),
      anchor_fp_(structs.Require({"JavaFrameAnchor"}, "_last_Java_fp")),
      anchor_pc_(structs.Require({"JavaFrameAnchor"}, "_last_Java_pc")),
      bytecode_pointer_below_fp_((java_major == 8 ? 7 : 8) * kWord) {}

std::optional<RawStack> FrameWalker::Top(JNIEnv* jni) const {
  const uintptr_t thread = threads_.Of(jni);
  const uintptr_t anchor = thread + thread_anchor_;
  const auto sp = Peek<uintptr_t>(anchor + anchor_sp_);
  const uintptr_t base = threads_.StackBase(thread);
  if (sp <= reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) || sp >= base) {
    return std::nullopt;
  }
  auto top = Peek<uintptr_t>(anchor + anchor_pc_);
  if (top == 0) top = Peek<uintptr_t>(sp - kWord);
  if (top >> kPcBits != 0) return std::nullopt;
  if (code_.InInterpreter(top)) {
    const uintptr_t words_to_fp = (Peek<uintptr_t>(anchor + anchor_fp_) - sp) / kWord;
    if (words_to_fp >> (64 - kPcBits) != 0) return std::nullopt;
    top |= words_to_fp << kPcBits;
  }
  return RawStack{{reinterpret_cast<const uint64_t*>(sp), (base - sp) / kWord}, top};
}

FrameWalker::Frame FrameWalker::Caller(uintptr_t sp, uintptr_t saved_fp, uintptr_t saved_pc,
                                       Shape& shape) const {
  const uintptr_t pc = shape.Probe(saved_pc);
  // Compiled code keeps data in the fp register.
  const bool has_fp = code_.InInterpreter(pc) || code_.IsEntryFrame(pc);
  return {sp, has_fp ? shape.Probe(saved_fp) : 0, pc};
}

FrameWalker::Frame FrameWalker::BeforeEntry(const Frame& entry, Shape& shape) const {
  const uintptr_t anchor = shape.Probe(entry.fp - kCallWrapperBelowFp) + call_anchor_;
  const uintptr_t sp = shape.Probe(anchor + anchor_sp_);
  if (sp == 0) return {};
  const bool has_pc = shape.Probe(anchor + anchor_pc_) != 0;
  return Caller(sp, anchor + anchor_fp_, has_pc ? anchor + anchor_pc_ : sp - kWord, shape);
}

bool FrameWalker::Describe(std::span<const jvmtiFrameInfo> trace, bool truncated,
                           Shape& shape) const {
  const RawStack stack = shape.stack();
  const auto top_sp = reinterpret_cast<uintptr_t>(stack.words.data());
  Frame frame{top_sp, top_sp + (stack.top >> kPcBits) * kWord,
              stack.top % (uint64_t{1} << kPcBits)};

  // Physical frames appear in the trace in order, with inlined ones between them.
  auto unmatched = trace.begin();
  const auto find_in_trace = [&](uintptr_t method) -> jmethodID {
    const auto found = std::find_if(unmatched, trace.end(), [&](const jvmtiFrameInfo& java_frame) {
      return MethodOf(java_frame.method) == method;
    });
    if (found == trace.end()) return nullptr;
    unmatched = found + 1;
    return found->method;
  };

  size_t java_frames = 0;
  bool called_the_jvm = true;
  while (!shape.failed()) {
    if (java_frames > trace.size()) return truncated;
    const Frame callee = frame;
    if (code_.IsEntryFrame(frame.pc)) {
      frame = BeforeEntry(frame, shape);
      if (frame.sp == 0) return !shape.failed() && (truncated || java_frames > 0);
    } else if (code_.InInterpreter(frame.pc)) {
      jmethodID method = find_in_trace(shape.Probe(frame.fp - kMethodBelowFp));
      if (method == nullptr && !truncated) return false;
      if (method != nullptr) shape.Guard(reinterpret_cast<uintptr_t>(method), sizeof(uint32_t));
      shape.Probe(frame.fp - bytecode_pointer_below_fp_);
      frame = Caller(shape.Probe(frame.fp - kCallerSpBelowFp), frame.fp, frame.fp + kWord, shape);
      ++java_frames;
    } else {
      const std::optional<CodeBlob> blob = code_.Find(frame.pc);
      if (!blob) return false;
      if (blob->method != 0) {
        if (find_in_trace(blob->method) == nullptr && !truncated) return false;
        shape.Guard(blob->used_flag_address, blob->compile_id_address - blob->used_flag_address);
        if (blob->original_pc_offset) shape.Probe(frame.sp + *blob->original_pc_offset);
        ++java_frames;
      } else if (!called_the_jvm) {
        // Only the stubs through which compiled code calls the JVM are never freed.
        return false;
      }
      const uintptr_t sp = frame.sp + blob->frame_bytes;
      frame = Caller(sp, sp - 2 * kWord, sp - kWord, shape);
    }
    called_the_jvm = code_.IsEntryFrame(callee.pc);
  }
  return false;
}

}  // namespace jvmtap::agent
