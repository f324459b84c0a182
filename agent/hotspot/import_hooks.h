// Redirects the calls that loaded libraries make to functions of libc, by rewriting their tables of
// imports. A library stays loaded while it is redirected. One worker thread calls, except where
// noted.
#pragma once

#include <link.h>

#include <atomic>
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
  // Only libraries whose file names begin with `prefix` are touched.
  explicit ImportHooks(std::vector<ImportHook> hooks, std::string_view prefix = "")
      : hooks_(std::move(hooks)), prefix_(prefix) {}
  ImportHooks(const ImportHooks&) = delete;
  ImportHooks& operator=(const ImportHooks&) = delete;
  ~ImportHooks() { Remove(); }

  // Again and again, for libraries that are loaded later and imports that are bound lazily.
  void Install();
  void Remove();
  // Whether no import has been found to redirect.
  bool empty() const { return slots_.empty(); }

  // False in a program that is not position-independent, where a function's address may be a stub
  // in the program that goes through an import itself.
  bool CanInstall() const;
  // False if a library has been added since Install, so that its constructors may be running with
  // the loader's lock held. Any thread may ask.
  bool IsLoaderAtRest() const;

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
  const std::string prefix_;
  std::vector<Library> libraries_;
  std::vector<Slot> slots_;
  std::atomic<uint64_t> finished_loads_{0};
};

}  // namespace jvmtap::agent
