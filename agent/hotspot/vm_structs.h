// The layout tables that libjvm exports for debuggers. Any thread may read them.
#pragma once

#include <jni.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace jvmtap::agent {

// Reads JVM memory that the caller knows to be mapped.
template <typename T>
T Peek(uintptr_t address) {
  return __atomic_load_n(reinterpret_cast<const T*>(address), __ATOMIC_RELAXED);
}

class VmStructs {
 public:
  // Whether the agent's use of internals has been tested on this release and CPU.
  static bool Tested(int java_major);

  explicit VmStructs(JavaVM* vm);

  // An exported symbol of libjvm, or null.
  void* Symbol(const char* name) const;

  // A field's offset or a static field's address. Fields move between a class and its base from
  // release to release, hence several types.
  std::optional<uintptr_t> Find(std::initializer_list<std::string_view> types,
                                std::string_view field) const;

  // The same, but throws std::runtime_error if there is no such field.
  uintptr_t Require(std::initializer_list<std::string_view> types, std::string_view field) const;
  uintptr_t SizeOf(std::string_view type) const;

 private:
  uint64_t Constant(const char* name) const;

  void* library_ = nullptr;
};

}  // namespace jvmtap::agent
