#include "agent/hotspot/import_hooks.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <utility>

#include "agent/trace/pages.h"

namespace jvmtap::agent {
namespace {

std::vector<dl_phdr_info> LoadedLibraries(std::vector<std::string>& paths) {
  struct Found {
    std::vector<dl_phdr_info> libraries;
    std::vector<std::string>& paths;
  } found{{}, paths};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* data) {
        // An exception must not pass through the loader.
        try {
          static_cast<Found*>(data)->paths.emplace_back(
              library->dlpi_name != nullptr ? library->dlpi_name : "");
          static_cast<Found*>(data)->libraries.push_back({library->dlpi_addr, nullptr,
                                                          library->dlpi_phdr, library->dlpi_phnum,
                                                          0, 0, 0, nullptr});
          return 0;
        } catch (const std::bad_alloc&) {
          return 1;
        }
      },
      &found);
  return found.libraries;
}

// How many libraries have ever been added to the process.
uint64_t LoadsBegun() {
  uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* data) {
        *static_cast<uint64_t*>(data) = library->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

bool Holds(const dl_phdr_info& library, const void* pointer) {
  return std::ranges::any_of(
      std::span(library.dlpi_phdr, library.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
        return segment.p_type == PT_LOAD &&
               reinterpret_cast<uintptr_t>(pointer) - library.dlpi_addr - segment.p_vaddr <
                   segment.p_memsz;
      });
}

bool IsNamed(std::string_view path, std::string_view prefix) {
  return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

// These allocate with locks held that a thread must not take into the JVM.
bool IsRuntime(std::string_view path) {
  constexpr std::array kPrefixes = {"libjvm.",    "libc.",  "libc-", "ld-",
                                    "libpthread", "libdl.", "libdl-"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return IsNamed(path, prefix); });
}

// The kernel adds zero to the word, atomically, and wakes nobody.
bool IsWritable(void** address) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, address,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

// The page is left as it was found. Another profiler may have made it writable, and count on that.
void Overwrite(void** address, void* value, bool was_read_only) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const bool read_only = was_read_only && !IsWritable(address);
  void* const page =
      reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) / PageBytes() * PageBytes());
  if (read_only && mprotect(page, PageBytes(), PROT_READ | PROT_WRITE) != 0) return;
  __atomic_store_n(address, value, __ATOMIC_RELEASE);
  if (read_only) mprotect(page, PageBytes(), PROT_READ);
}

}  // namespace

bool ImportHooks::CanInstall() const {
  return std::ranges::all_of(hooks_, [](const ImportHook& hook) {
    return reinterpret_cast<uintptr_t>(hook.original) >> 32 != 0;
  });
}

bool ImportHooks::IsLoaderAtRest() const { return LoadsBegun() == finished_loads_; }

void ImportHooks::Install() {
  const uint64_t loads = LoadsBegun();
  // The loader lists a library before it has relocated it. Opening it waits for that.
  std::vector<std::string> paths;
  LoadedLibraries(paths);
  for (const std::string& path : paths) {
    if (!IsNamed(path, prefix_) || std::ranges::count(libraries_, path, &Library::path) != 0)
      continue;
    if (void* handle = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD))
      libraries_.push_back({path, handle, false});
  }
  finished_loads_ = loads;
  paths.clear();
  std::vector<dl_phdr_info> loaded = LoadedLibraries(paths);
  for (size_t i = 0; i < loaded.size(); ++i) {
    const auto library = std::ranges::find(libraries_, paths[i], &Library::path);
    if (library == libraries_.end() || std::exchange(library->scanned, true)) continue;
    loaded[i].dlpi_name = paths[i].c_str();
    if (!Holds(loaded[i], reinterpret_cast<void*>(&Overwrite)))
      FindSlots(loaded[i], library->handle);
  }
  // Any other value is another profiler's.
  for (Slot& slot : slots_) {
    void* const now = __atomic_load_n(slot.address, __ATOMIC_RELAXED);
    if (now == slot.before || now == slot.hook->original)
      Overwrite(slot.address, slot.replacement, slot.read_only);
  }
}

void ImportHooks::FindSlots(const dl_phdr_info& library, void* handle) {
  const uintptr_t base = library.dlpi_addr;
  std::array<uintptr_t, DT_JMPREL + 1> dynamic{};
  size_t relative_bytes = 0;
  uintptr_t read_only_start = 0;
  uintptr_t read_only_end = 0;
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type == PT_GNU_RELRO) {
      read_only_start = (base + segment.p_vaddr) / PageBytes() * PageBytes();
      read_only_end = (base + segment.p_vaddr + segment.p_memsz) / PageBytes() * PageBytes();
    }
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (static_cast<size_t>(entry->d_tag) < dynamic.size())
        dynamic[entry->d_tag] = entry->d_un.d_val;
      if (entry->d_tag == DT_RELACOUNT) relative_bytes = entry->d_un.d_val * sizeof(ElfW(Rela));
    }
  }
  // The first relocations name no symbol, and libjvm has megabytes of them.
  relative_bytes = std::min(relative_bytes, dynamic[DT_RELASZ]);
  dynamic[DT_RELA] += relative_bytes;
  dynamic[DT_RELASZ] -= relative_bytes;
  // glibc adds the base to these addresses, and musl does not.
  const auto address_of = [&](int tag) {
    return dynamic[tag] < base ? dynamic[tag] + base : dynamic[tag];
  };
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(address_of(DT_SYMTAB));
  const bool is_runtime = IsRuntime(library.dlpi_name);
  for (const auto& [table, size] :
       {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    for (const ElfW(Rela) & relocation :
         std::span(reinterpret_cast<const ElfW(Rela)*>(address_of(table)),
                   dynamic[size] / sizeof(ElfW(Rela)))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const char* name = reinterpret_cast<const char*>(address_of(DT_STRTAB) + symbol.st_name);
      const auto hook = std::ranges::find(hooks_, std::string_view(name), &ImportHook::name);
      if (hook == hooks_.end()) continue;
      const uintptr_t address = base + relocation.r_offset;
      const bool is_import = symbol.st_shndx == SHN_UNDEF;
      Slot slot{reinterpret_cast<void**>(address), &*hook,
                is_runtime || !is_import ? hook->runtime_replacement : hook->replacement,
                *reinterpret_cast<void**>(address),
                address >= read_only_start && address < read_only_end};
      // An import that is not bound yet points into its own library. Where that library's own
      // dependencies offer another allocator, it may come to use that one, and so has to wait.
      const bool is_unbound = is_import && Holds(library, slot.before);
      if (slot.replacement == nullptr || (slot.before != hook->original && !is_unbound)) continue;
      if (is_unbound && dlsym(handle, name) != hook->original) slot.before = hook->original;
      slots_.push_back(slot);
    }
  }
}

void ImportHooks::Remove() {
  for (const Slot& slot : slots_) {
    if (__atomic_load_n(slot.address, __ATOMIC_RELAXED) == slot.replacement)
      Overwrite(slot.address, slot.before, slot.read_only);
  }
  slots_.clear();
  for (const Library& library : libraries_) dlclose(library.handle);
  libraries_.clear();
}

}  // namespace jvmtap::agent
