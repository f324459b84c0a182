#include "agent/hotspot/code_cache.h"

#include <string_view>

namespace jvmtap::agent {
namespace {

constexpr uint8_t kFreeSegment = 0xff;

std::vector<uintptr_t> FindHeaps(const VmStructs& structs) {
  if (const auto only = structs.Find({"CodeCache"}, "_heap")) return {Peek<uintptr_t>(*only)};
  const auto array = Peek<uintptr_t>(structs.Require({"CodeCache"}, "_heaps"));
  const auto* heaps =
      Peek<const uintptr_t*>(array + structs.Require({"GrowableArray<int>"}, "_data"));
  const auto count =
      Peek<int>(array + structs.Require({"GrowableArrayBase", "GenericGrowableArray"}, "_len"));
  return {heaps, heaps + count};
}

}  // namespace

CodeCache::CodeCache(const VmStructs& structs)
    : entry_return_(
          Peek<uintptr_t>(structs.Require({"StubRoutines"}, "_call_stub_return_address"))),
      heaps_(FindHeaps(structs)),
      heap_log2_segment_(structs.Require({"CodeHeap"}, "_log2_segment_size")),
      block_used_(structs.Require({"HeapBlock::Header"}, "_used")),
      block_bytes_(structs.SizeOf("HeapBlock")),
      blob_name_(structs.Require({"CodeBlob"}, "_name")),
      blob_frame_words_(structs.Require({"CodeBlob"}, "_frame_size")),
      method_(structs.Require({"nmethod", "CompiledMethod"}, "_method")),
      compile_id_(structs.Require({"nmethod"}, "_compile_id")),
      stub_offset_(structs.Require({"nmethod"}, "_stub_offset")),
      original_pc_offset_(structs.Require({"nmethod"}, "_orig_pc_offset")) {
  const auto stubs = Peek<uintptr_t>(structs.Require({"AbstractInterpreter"}, "_code"));
  interpreter_ = Peek<uintptr_t>(stubs + structs.Require({"StubQueue"}, "_stub_buffer"));
  interpreter_bytes_ = Peek<int>(stubs + structs.Require({"StubQueue"}, "_buffer_limit"));
  const uintptr_t memory = structs.Require({"CodeHeap"}, "_memory");
  const uintptr_t low = structs.Require({"VirtualSpace"}, "_low");
  heap_low_ = memory + low;
  heap_high_ = memory + structs.Require({"VirtualSpace"}, "_high");
  heap_segment_map_ = structs.Require({"CodeHeap"}, "_segmap") + low;
}

uintptr_t CodeCache::FindBlock(uintptr_t pc) const {
  for (const uintptr_t heap : heaps_) {
    const auto low = Peek<uintptr_t>(heap + heap_low_);
    if (pc < low || pc >= Peek<uintptr_t>(heap + heap_high_)) continue;
    // The map has a byte per segment: how far back to go towards the start of its block.
    const auto map = Peek<uintptr_t>(heap + heap_segment_map_);
    const int log2_segment = Peek<int>(heap + heap_log2_segment_);
    size_t segment = (pc - low) >> log2_segment;
    while (const auto back = Peek<uint8_t>(map + segment)) {
      if (back == kFreeSegment || back > segment) return 0;
      segment -= back;
    }
    const uintptr_t block = low + (segment << log2_segment);
    return Peek<uint8_t>(block + block_used_) != 0 ? block : 0;
  }
  return 0;
}

std::optional<CodeBlob> CodeCache::Find(uintptr_t pc) const {
  const uintptr_t block = FindBlock(pc);
  if (block == 0) return std::nullopt;
  const uintptr_t blob = block + block_bytes_;
  const int frame_words = Peek<int>(blob + blob_frame_words_);
  if (frame_words <= 0) return std::nullopt;
  CodeBlob found{};
  found.frame_bytes = frame_words * sizeof(uintptr_t);
  const std::string_view name = Peek<const char*>(blob + blob_name_);
  if (name != "nmethod" && name != "native nmethod") return found;
  found.method = Peek<uintptr_t>(blob + method_);
  found.used_flag_address = block + block_used_;
  found.compile_id_address = blob + compile_id_;
  // Deoptimisation points the return address at a handler among the method's stubs.
  if (name == "nmethod" && pc >= blob + Peek<int>(blob + stub_offset_)) {
    found.original_pc_offset = Peek<int>(blob + original_pc_offset_);
  }
  return found;
}

}  // namespace jvmtap::agent
