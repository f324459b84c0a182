#include "daemon/contention/stack_dictionary.h"

#include <random>

#include "daemon/contention/api_forms.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxSymbolBytes = 2 << 20;
constexpr size_t kMaxLoaded = 4;
// What a cache may keep beyond the next save, at eight bytes each.
constexpr size_t kMaxFramesInStacks = 1 << 17;

}  // namespace

// At random, so that it differs from those of earlier daemons.
StackDictionary::StackDictionary() {
  std::random_device random;
  number_ = std::uniform_int_distribution<int64_t>(1, int64_t{1} << 46)(random);
}

uint32_t StackDictionary::IdOf(const Interned<Stack>& stack) {
  if (!stack) return 0;
  const auto [known, is_new] = written_.stacks.try_emplace(stack);
  if (!is_new) return known->second;
  written_.frames_in_stacks += stack->frames.size() + 1;
  store::v1::Stack stored;
  stored.set_truncated(stack->truncated);
  for (const Interned<Frame>& frame : stack->frames) {
    const auto [id, is_new_frame] = written_.frames.try_emplace(frame.get());
    if (is_new_frame) id->second = own_.frames.NumberOf(ToApi(*frame).SerializeAsString());
    stored.add_frames(id->second);
  }
  return known->second = own_.stacks.NumberOf(stored.SerializeAsString()) + 1;
}

const StackDictionary::Symbols& StackDictionary::SymbolsOf(int64_t dictionary,
                                                           const Archive* archive) const {
  if (dictionary == number_) return own_;
  if (const auto found = loaded_.find(dictionary); found != loaded_.end()) return found->second;
  if (loaded_.size() == kMaxLoaded) {
    loaded_.clear();
    read_ = {};
  }
  const auto stored = ParseStored<store::v1::EncodedSymbols>(archive->Dictionary(dictionary));
  Symbols& symbols = loaded_[dictionary];
  for (const std::string& frame : stored.frames()) symbols.frames.Append(frame);
  for (const std::string& stack : stored.stacks()) symbols.stacks.Append(stack);
  return symbols;
}

Interned<Stack> StackDictionary::Find(int64_t dictionary, int64_t id,
                                      const Archive* archive) const {
  if (id == 0) return {};
  if (const auto found = read_.stacks.find({dictionary, id}); found != read_.stacks.end())
    return found->second;
  const Symbols& symbols = SymbolsOf(dictionary, archive);
  CheckStored(id > 0 && static_cast<size_t>(id) <= symbols.stacks.size());
  const auto stored = ParseStored<store::v1::Stack>(symbols.stacks[id - 1]);
  Stack stack{{}, stored.truncated()};
  stack.frames.reserve(stored.frames_size());
  for (const uint32_t index : stored.frames()) {
    CheckStored(index < symbols.frames.size());
    Interned<Frame>& frame = read_.frames[{dictionary, index}];
    if (!frame) {
      const auto named = ParseStored<v1::Frame>(symbols.frames[index]);
      frame = Interned(Frame{
          Interned(Method{Interned(named.class_name()), Interned(named.method())}), named.line()});
    }
    stack.frames.push_back(frame);
  }
  read_.frames_in_stacks += stack.frames.size() + 1;
  return read_.stacks[{dictionary, id}] = Interned(std::move(stack));
}

Row StackDictionary::Additions() const {
  store::v1::EncodedSymbols additions;
  for (size_t i = saved_frames_; i < own_.frames.size(); ++i)
    additions.add_frames(std::string(own_.frames[i]));
  for (size_t i = saved_stacks_; i < own_.stacks.size(); ++i)
    additions.add_stacks(std::string(own_.stacks[i]));
  return ToRow(additions, number_);
}

void StackDictionary::EndSave(bool saved) {
  saved_frames_ = own_.frames.size();
  saved_stacks_ = own_.stacks.size();
  if (written_.frames_in_stacks > kMaxFramesInStacks) written_ = {};
  if (read_.frames_in_stacks > kMaxFramesInStacks) read_ = {};
  if (!saved || own_.frames.bytes() + own_.stacks.bytes() > kMaxSymbolBytes)
    *this = StackDictionary();
}

void StackDictionary::DropCaches() {
  written_ = {};
  read_ = {};
  loaded_.clear();
}

}  // namespace jvmtap::daemon
