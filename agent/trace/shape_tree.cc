#include "agent/trace/shape_tree.h"

#include <bit>

namespace jvmtap::agent {
namespace {

// A step is two words. For a probe: the expected value, over the offset in words, over a clear flag
// bit; then the newest segment that branches off there. For a guard: the address, over the
// distance, over a set flag bit; then the expected values.
constexpr uint32_t kStepWords = 2;
constexpr int kValueShift = 17;
constexpr uint64_t kGuardFlag = 1;
constexpr uint64_t kOffsetLimit = 1 << 16;
constexpr uint64_t kValueLimit = uint64_t{1} << (64 - kValueShift);

// The tree's paths are compressed. A segment holds the steps from a branch to the end of one shape,
// and is found by the step at which its parent failed and the value found there.
constexpr uint32_t kBranchStepWord = Arena::kHeaderWords;
constexpr uint32_t kBranchValueWord = kBranchStepWord + 1;
constexpr uint32_t kKnownStackWord = kBranchValueWord + 1;
constexpr uint32_t kLengthWord = kKnownStackWord + 2;
constexpr uint32_t kFirstStepWord = kLengthWord + 1;
constexpr uint64_t kSegmentTag = uint64_t{0xff} << 56;

using KnownStackWords = std::array<uint64_t, 2>;

struct Branch {
  uint32_t step;  // The arena offset of the step, or 0 at the root.
  uint64_t value;

  uint64_t hash() const { return MixHash(value, uint64_t{step} << 40); }
};

uint32_t OffsetOf(uint64_t step) { return (step >> 1) % kOffsetLimit; }
bool IsGuard(uint64_t step) { return (step & kGuardFlag) != 0; }

// The JVM may patch a return address while the thread runs native code, hence the atomic load.
uint64_t StackWord(RawStack stack, uint32_t offset) {
  return __atomic_load_n(&stack.words[offset], __ATOMIC_RELAXED);
}

// Pointers into the stack are made relative, so that threads share shapes.
uint64_t Relocated(RawStack stack, uint64_t word) {
  const uint64_t relative = word - reinterpret_cast<uintptr_t>(stack.words.data());
  return relative < stack.words.size_bytes() ? relative : word;
}

uint64_t ProbeValue(RawStack stack, uint32_t offset) {
  return Relocated(stack, StackWord(stack, offset));
}

uint64_t GuardValue(uint64_t step) {
  const auto load = [](uintptr_t address) -> uint64_t {
    return __atomic_load_n(reinterpret_cast<const uint32_t*>(address), __ATOMIC_RELAXED);
  };
  const uintptr_t address = step >> kValueShift;
  return load(address) << 32 | load(address + OffsetOf(step));
}

struct Descent {
  KnownStack known;
  // After a miss: where a new segment belongs, and how many probes lead there.
  Branch branch;
  uint32_t probes;
  bool can_branch;
};

// `valid()` must be checked before following any address that was read from the arena.
template <typename Valid>
[[gnu::always_inline]] inline Descent Descend(const Arena& arena, RawStack stack, Valid valid) {
  const Descent lost{{}, {}, 0, false};
  const Arena::View words = arena.view();
  Branch branch{0, stack.top};
  uint32_t probes = 0;
  const auto continues = [&](uint32_t record) {
    return words.Load(record + kBranchStepWord) == (kSegmentTag | branch.step) &&
           words.Load(record + kBranchValueWord) == branch.value;
  };
  // Most branches are left by code that has since been recompiled, so the newest way is tried
  // before the index, which is seldom in a cache.
  uint32_t segment = 0;
  while (true) {
    if (segment == 0 || !continues(segment)) segment = arena.Find(branch.hash(), continues);
    if (segment == 0) return {{}, branch, probes, true};
    const uint32_t first = segment + kFirstStepWord;
    const auto steps = words.Words(first, words.Load(segment + kLengthWord));
    uint32_t at = 0;
    for (; at < steps.size(); at += kStepWords) {
      const uint64_t step = steps[at].load(std::memory_order_acquire);
      // The arena has a spare word at its end.
      const uint64_t second = steps.data()[at + 1].load(std::memory_order_acquire);
      if (IsGuard(step)) {
        if (!valid()) return lost;
        if (GuardValue(step) == second) [[likely]]
          continue;
        // A segment that is stale from its first step is replaced rather than extended, so that
        // reloading a class at one address does not build an ever longer path.
        if (at == 0) return {{}, branch, probes, true};
        branch = {first + at, 0};
        segment = 0;
        break;
      }
      if (OffsetOf(step) >= stack.words.size()) return lost;
      ++probes;
      words.Prefetch(second + kBranchStepWord);
      // Most words are addresses of code, which need no relocating.
      const uint64_t word = StackWord(stack, OffsetOf(step));
      if (word == step >> kValueShift) [[likely]]
        continue;
      if (const uint64_t value = Relocated(stack, word); value != step >> kValueShift) {
        branch = {first + at, value};
        segment = second;
        break;
      }
    }
    if (at >= steps.size()) {
      const auto known = std::bit_cast<KnownStack>(KnownStackWords{
          words.Load(segment + kKnownStackWord), words.Load(segment + kKnownStackWord + 1)});
      return valid() ? Descent{known, {}, 0, true} : lost;
    }
    // Words that are being cleared could lead round in a circle.
    if (!valid()) return lost;
  }
}

}  // namespace

void Shape::Append(uint64_t step, uint64_t second) {
  if (size_ + kStepWords > buffer_.size()) failed_ = true;
  if (failed_) return;
  buffer_[size_++] = step;
  buffer_[size_++] = second;
}

uint64_t Shape::Probe(uintptr_t address) {
  const auto base = reinterpret_cast<uintptr_t>(stack_.words.data());
  const uintptr_t offset = (address - base) / sizeof(uint64_t);
  if (address % sizeof(uint64_t) != 0 || offset >= stack_.words.size() || offset >= kOffsetLimit) {
    failed_ = true;
    return 0;
  }
  const uint64_t word = StackWord(stack_, offset);
  const uint64_t value = Relocated(stack_, word);
  if (value >= kValueLimit) failed_ = true;
  Append(value << kValueShift | offset << 1, 0);
  return word;
}

void Shape::Guard(uintptr_t address, uint32_t distance) {
  if (address >= kValueLimit || distance >= kOffsetLimit) failed_ = true;
  if (failed_) return;
  const uint64_t guard = address << kValueShift | distance << 1 | kGuardFlag;
  for (size_t at = 0; at < size_; at += kStepWords) {
    if (buffer_[at] == guard) return;
  }
  Append(guard, GuardValue(guard));
}

KnownStack MatchShape(const Dictionary& dictionary, RawStack stack) {
  const Dictionary::Reader reader(dictionary);
  return Descend(reader.arena(), stack, [&] { return reader.valid(); }).known;
}

void LearnShape(Dictionary::Writer& writer, const Shape& shape, KnownStack known) {
  Arena& arena = writer.arena();
  const Descent descent = Descend(arena, shape.stack(), [] { return true; });
  if (shape.failed() || descent.known.id != 0 || !descent.can_branch) return;

  // Deoptimisation patches a stack only once, so a shape that still holds held during the descent.
  const std::span<const uint64_t> steps = shape.steps();
  size_t rest = 0;
  uint32_t probes = 0;
  for (size_t at = 0; at < steps.size(); at += kStepWords) {
    if (IsGuard(steps[at])) continue;
    if (ProbeValue(shape.stack(), OffsetOf(steps[at])) != steps[at] >> kValueShift) return;
    if (++probes == descent.probes) rest = at + kStepWords;
  }
  if (probes < descent.probes) return;

  const uint32_t length = steps.size() - rest;
  const uint32_t segment = arena.Allocate(kFirstStepWord - Arena::kHeaderWords + length);
  if (segment == 0) return;
  arena.Store(segment + kBranchStepWord, kSegmentTag | descent.branch.step);
  arena.Store(segment + kBranchValueWord, descent.branch.value);
  arena.Store(segment + kKnownStackWord, std::bit_cast<KnownStackWords>(known)[0]);
  arena.Store(segment + kKnownStackWord + 1, std::bit_cast<KnownStackWords>(known)[1]);
  arena.Store(segment + kLengthWord, length);
  for (uint32_t i = 0; i < length; ++i) arena.Store(segment + kFirstStepWord + i, steps[rest + i]);
  arena.Publish(descent.branch.hash(), segment);
  if (const uint32_t step = descent.branch.step; step != 0 && !IsGuard(arena.Load(step)))
    arena.Store(step + 1, segment);
}

}  // namespace jvmtap::agent
