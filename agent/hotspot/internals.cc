#include "agent/hotspot/internals.h"

#include <stdexcept>

namespace jvmtap::agent {

Internals::Internals(JavaVM* vm, JNIEnv* jni, jobject current, int java_major, bool allowed) {
  const VmStructs structs(vm);
  const auto probe = [&](auto& internal, auto make, bool needs_testing = true) {
    if (!allowed) {
      internal.why_not = "the agent was started with internals=off";
    } else if (needs_testing && !VmStructs::Tested(java_major)) {
      internal.why_not = "it needs JDK 8, 11, 17, 21 or 25 on x86-64";
    } else {
      try {
        internal.value.emplace(make());
      } catch (const std::runtime_error& error) {
        internal.why_not = error.what();
      }
    }
  };
  probe(frames, [&] { return FrameWalker(structs, {structs, jni, current}, java_major); });
  probe(g1_heap, [&] { return G1Heap(structs); });
  probe(monitors, [&] { return Monitors(structs, {structs, jni, current}, java_major); });
  probe(native_methods, [&] { return NativeMethods(structs); });
  probe(management, [&] { return Management(structs); });
  probe(thread_clocks, [&] { return ThreadClocks(structs, jni, current); }, false);
}

}  // namespace jvmtap::agent
