#include "daemon/contention/stack_dictionary.h"

#include <random>

#include "daemon/contention/api_forms.h"

namespace jvmtap::daemon {
namespace {

// The stacks that a dictionary keeps alive then take 8 MB.
constexpr size_t kMaxFramesInStacks = 1 << 20;
constexpr size_t kMaxLoaded = 4;

}  // namespace

// At random, so that it differs from those of earlier daemons.
StackDictionary::StackDictionary() {
  std::random_device random;
  number_ = std::uniform_int_distribution<int64_t>(1, int64_t{1} << 46)(random);
}

uint32_t StackDictionary::IdOf(const Interned<Stack>& stack) {
  if (!stack) return 0;
  const auto [known, is_new] = stack_ids_.try_emplace(stack.get(), stacks_.size() + 1);
  if (!is_new) return known->second;
  stacks_.push_back(stack);
  frames_in_stacks_ += stack->frames.size() + 1;
  store::v1::Stack& added = *additions_.add_stacks();
  added.set_truncated(stack->truncated);
  for (const Interned<Frame>& frame : stack->frames) {
    const auto [id, is_new_frame] = frame_ids_.try_emplace(frame.get(), frame_ids_.size());
    if (is_new_frame) {
      const v1::Frame& named = *additions_.add_frames() = ToApi(*frame);
      // Its names are kept alive too.
      frames_in_stacks_ += named.ByteSizeLong() / sizeof(void*);
    }
    added.add_frames(id->second);
  }
  return known->second;
}

Interned<Stack> StackDictionary::Find(int64_t dictionary, int64_t id,
                                      const Archive* archive) const {
  if (id == 0) return {};
  if (dictionary == number_) {
    CheckStored(id > 0 && id <= std::ssize(stacks_));
    return stacks_[id - 1];
  }
  if (!loaded_.contains(dictionary)) {
    if (loaded_.size() == kMaxLoaded) loaded_.clear();
    loaded_[dictionary] = {
        ParseStored<store::v1::Symbols>(archive->Dictionary(dictionary)), {}, {}};
  }
  auto& [symbols, frames, stacks] = loaded_[dictionary];
  CheckStored(id > 0 && id <= symbols.stacks_size());
  frames.resize(symbols.frames_size());
  stacks.resize(symbols.stacks_size());
  if (stacks[id - 1]) return stacks[id - 1];
  const store::v1::Stack& stored = symbols.stacks(static_cast<int>(id - 1));
  Stack stack{{}, stored.truncated()};
  stack.frames.reserve(stored.frames_size());
  for (const uint32_t index : stored.frames()) {
    CheckStored(index < frames.size());
    if (!frames[index]) {
      const v1::Frame& frame = symbols.frames(static_cast<int>(index));
      frames[index] = Interned(Frame{
          Interned(Method{Interned(frame.class_name()), Interned(frame.method())}), frame.line()});
    }
    stack.frames.push_back(frames[index]);
  }
  return stacks[id - 1] = Interned(std::move(stack));
}

void StackDictionary::EndSave(bool saved) {
  additions_ = {};
  if (!saved || frames_in_stacks_ > kMaxFramesInStacks) *this = StackDictionary();
}

}  // namespace jvmtap::daemon
