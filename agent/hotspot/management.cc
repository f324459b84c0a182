#include "agent/hotspot/management.h"

#include <stdexcept>

#include "agent/jvm/heap.h"
#include "agent/jvm/references.h"

namespace jvmtap::agent {

Management::Management(const VmStructs& structs)
    : structs_(structs),
      survivors_(structs),
      find_boot_class_(reinterpret_cast<decltype(find_boot_class_)>(
          structs.Symbol("JVM_FindClassFromBootLoader"))) {
  // A JVM answers to exactly one version, which fixes the slot of ExecuteDiagnosticCommand.
  constexpr struct {
    jint version;
    int slot;
  } kTables[] = {{0x20010000, 39}, {0x20020000, 37}, {0x20030000, 38}, {0x20040000, 39}};
  if (const auto get = reinterpret_cast<void** (*)(jint)>(structs.Symbol("JVM_GetManagement"))) {
    for (const auto& [version, slot] : kTables) {
      if (void** table = get(version)) execute_ = reinterpret_cast<decltype(execute_)>(table[slot]);
    }
  }
  if (execute_ == nullptr) throw std::runtime_error("the JVM's management interface is unknown");
}

uintptr_t Management::AddressOf(std::string_view flag) const {
  const char* type = structs_.Find({"JVMFlag"}, "flags") ? "JVMFlag" : "Flag";
  const uintptr_t name_at = structs_.Require({type}, "_name");
  const uintptr_t bytes = structs_.SizeOf(type);
  for (auto entry = Peek<uintptr_t>(structs_.Require({type}, "flags"));
       const char* name = Peek<const char*>(entry + name_at); entry += bytes) {
    if (name == flag) return Peek<uintptr_t>(entry + structs_.Require({type}, "_addr"));
  }
  return 0;
}

bool Management::HasRoom(JNIEnv* jni, int64_t bytes) const {
  return HeapHasRoom(jni, survivors_.UnusedBytes() + bytes);
}

std::optional<std::string> Management::Execute(JNIEnv* jni, const char* command) const {
  if (!HasRoom(jni)) return std::nullopt;
  const Local<jstring> text(jni, jni->NewStringUTF(command));
  if (Threw(jni)) return std::nullopt;
  const Local<jstring> output(jni, execute_(jni, text.get()));
  if (Threw(jni) || !output) return std::nullopt;
  std::string bytes(jni->GetStringUTFLength(output.get()), '\0');
  jni->GetStringUTFRegion(output.get(), 0, jni->GetStringLength(output.get()), bytes.data());
  return bytes;
}

jclass Management::BootClass(JNIEnv* jni, const char* name) const {
  jclass type = find_boot_class_ != nullptr && HasRoom(jni) ? find_boot_class_(jni, name) : nullptr;
  return Threw(jni) ? nullptr : type;
}

}  // namespace jvmtap::agent
