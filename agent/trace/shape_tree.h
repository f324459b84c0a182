// Recognises a stack that has been seen before, without walking it.
//
// A shape is the list of machine words that determine a Java stack: return addresses, frame links,
// and the interpreter's method and bytecode pointers, each at a known offset from the top. Where a
// word lies depends only on the words before it. So the shapes form a decision tree, and checking
// one takes independent loads where a walk would take dependent ones. Words are compared exactly;
// there is no hash to collide.
//
// An address means the same only while its compiled method or class exists. So a shape also holds
// guards: words outside the stack that change when the thing is unloaded.
//
// The tree lives in a Dictionary generation. Any thread may match and learn, for its own stack.
#pragma once

#include <cstdint>
#include <span>

#include "agent/trace/dictionary.h"

namespace jvmtap::agent {

// The calling thread's stack above its last Java frame. Nothing outside `words` is ever read.
struct RawStack {
  std::span<const uint64_t> words;
  // Whatever else determines the top frame.
  uint64_t top;
};

// Collects a shape in a buffer of the caller's.
class Shape {
 public:
  Shape(RawStack stack, std::span<uint64_t> buffer) : stack_(stack), buffer_(buffer) {}

  // Adds the stack word at `address` to the shape and returns it. Fails the shape and returns 0 if
  // that is not in the stack.
  uint64_t Probe(uintptr_t address);
  // Adds that the 32-bit words at `address` and `distance` bytes after it keep their values. Both
  // must stay readable for the life of the process.
  void Guard(uintptr_t address, uint32_t distance);

  bool failed() const { return failed_; }
  RawStack stack() const { return stack_; }
  std::span<const uint64_t> steps() const { return buffer_.first(size_); }

 private:
  void Append(uint64_t step, uint64_t second);

  RawStack stack_;
  std::span<uint64_t> buffer_;
  size_t size_ = 0;
  bool failed_ = false;
};

struct KnownStack {
  uint32_t id = 0;
  uint16_t frames = 0;
  uint16_t truncated = 0;
  // Of the JVM's own trace, for checking a match against it.
  uint64_t checksum = 0;
};

// What `stack` was learnt as; the id is 0 if it was not.
KnownStack MatchShape(const Dictionary& dictionary, RawStack stack);

// Remembers the shape, unless the stack has changed since it was taken or there is no room.
void LearnShape(Dictionary::Writer& writer, const Shape& shape, KnownStack known);

}  // namespace jvmtap::agent
