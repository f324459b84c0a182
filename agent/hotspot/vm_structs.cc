#include "agent/hotspot/vm_structs.h"

#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace jvmtap::agent {
namespace {

[[noreturn]] void Lacks(std::string_view what) {
  throw std::runtime_error("this JVM does not describe " + std::string(what));
}

}  // namespace

bool VmStructs::Tested([[maybe_unused]] int java_major) {
#ifdef __x86_64__
  return java_major == 8 || java_major == 11 || java_major == 17 || java_major == 21 ||
         java_major == 25;
#else
  return false;
#endif
}

VmStructs::VmStructs(JavaVM* vm) {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(vm->functions->GetEnv), &info) != 0) {
    library_ = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }
}

void* VmStructs::Symbol(const char* name) const {
  return library_ == nullptr ? nullptr : dlsym(library_, name);
}

uint64_t VmStructs::Constant(const char* name) const {
  const void* symbol = Symbol(name);
  if (symbol == nullptr) Lacks(name);
  return *static_cast<const uint64_t*>(symbol);
}

std::optional<uintptr_t> VmStructs::Find(std::initializer_list<std::string_view> types,
                                         std::string_view field) const {
  const uint64_t stride = Constant("gHotSpotVMStructEntryArrayStride");
  const uint64_t type_at = Constant("gHotSpotVMStructEntryTypeNameOffset");
  const uint64_t field_at = Constant("gHotSpotVMStructEntryFieldNameOffset");
  for (uintptr_t entry = Constant("gHotSpotVMStructs");
       const char* type = Peek<const char*>(entry + type_at); entry += stride) {
    if (Peek<const char*>(entry + field_at) != field || std::ranges::count(types, type) == 0) {
      continue;
    }
    const bool is_static =
        Peek<int32_t>(entry + Constant("gHotSpotVMStructEntryIsStaticOffset")) != 0;
    return Peek<uintptr_t>(entry + Constant(is_static ? "gHotSpotVMStructEntryAddressOffset"
                                                      : "gHotSpotVMStructEntryOffsetOffset"));
  }
  return std::nullopt;
}

uintptr_t VmStructs::Require(std::initializer_list<std::string_view> types,
                             std::string_view field) const {
  const std::optional<uintptr_t> found = Find(types, field);
  if (!found) Lacks(std::string(*types.begin()) + "::" + std::string(field));
  return *found;
}

uintptr_t VmStructs::SizeOf(std::string_view type) const {
  const uint64_t stride = Constant("gHotSpotVMTypeEntryArrayStride");
  const uint64_t name_at = Constant("gHotSpotVMTypeEntryTypeNameOffset");
  for (uintptr_t entry = Constant("gHotSpotVMTypes");
       const char* name = Peek<const char*>(entry + name_at); entry += stride) {
    if (name == type) return Peek<uintptr_t>(entry + Constant("gHotSpotVMTypeEntrySizeOffset"));
  }
  Lacks(type);
}

}  // namespace jvmtap::agent
