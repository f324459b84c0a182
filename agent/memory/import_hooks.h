// Redirects the calls that loaded libraries make to functions of libc, by rewriting their tables of
// imports. A library stays loaded while it is redirected. One worker thread calls.
#pragma once

#include <link.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jvmtap::agent {

struct ImportHook {
  std::string_view name;
  void* original;
  // For other libraries than the JVM and the C runtime.
  void* replacement;
  // For those; null to leave them alone.
  void* runtime_replacement;
};

class ImportHooks {
 public:
  // The replacements must stay callable for ever, since a library may have copied an address.
  explicit ImportHooks(std::vector<ImportHook> hooks) : hooks_(std::move(hooks)) {}

  // Again and again, for libraries that are loaded later and imports that are bound lazily.
  void Install();
  void Remove();

 private:
  struct Slot {
    void** address;
    const ImportHook* hook;
    void* replacement;
    void* before;
    bool read_only;
  };
  struct Library {
    std::string path;
    void* handle;
    bool scanned;
  };

  void FindSlots(const dl_phdr_info& library, void* handle);

  const std::vector<ImportHook> hooks_;
  std::vector<Library> libraries_;
  std::vector<Slot> slots_;
};

}  // namespace jvmtap::agent
