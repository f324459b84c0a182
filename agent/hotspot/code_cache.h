// Finds the generated code that a return address lies in. Any thread may call, with an address
// from its own stack, which keeps that code from being freed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

struct CodeBlob {
  size_t frame_bytes;
  // The rest is 0 unless this is a compiled Java method.
  uintptr_t method;
  // The first changes when the code is freed; the second differs for any code put in its place.
  uintptr_t used_flag_address;
  uintptr_t compile_id_address;
  // If the frame has been deoptimised: where in it the JVM has saved the original address.
  std::optional<size_t> original_pc_offset;
};

class CodeCache {
 public:
  // Throws std::runtime_error if the JVM lacks something.
  explicit CodeCache(const VmStructs& structs);

  bool InInterpreter(uintptr_t pc) const { return pc - interpreter_ < interpreter_bytes_; }
  // Where a Java method that was called from the JVM or through JNI returns to.
  bool IsEntryFrame(uintptr_t pc) const { return pc == entry_return_; }

  std::optional<CodeBlob> Find(uintptr_t pc) const;

 private:
  // The heap block that holds `pc`, or 0.
  uintptr_t FindBlock(uintptr_t pc) const;

  uintptr_t interpreter_;
  size_t interpreter_bytes_;
  uintptr_t entry_return_;
  std::vector<uintptr_t> heaps_;
  uintptr_t heap_low_, heap_high_, heap_segment_map_, heap_log2_segment_;
  uintptr_t block_used_, block_bytes_;
  uintptr_t blob_name_, blob_frame_words_;
  uintptr_t method_, compile_id_, stub_offset_, original_pc_offset_;
};

}  // namespace jvmtap::agent
