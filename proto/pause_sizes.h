// What a pause's heap sizes mean.
#pragma once

#include "jvmtap/v1/gc.pb.h"

namespace jvmtap {

// Whether heap_after_bytes is what survived. Two of G1's pauses leave eden's garbage as it is.
inline bool TellsSurvivors(const v1::GcPause& pause) {
  return pause.has_heap_after_bytes() && pause.kind() != "Remark" && pause.kind() != "Cleanup";
}

}  // namespace jvmtap
