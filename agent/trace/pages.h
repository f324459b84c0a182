// A fixed array in pages of its own. It starts as zero bytes, takes memory only where it is
// written, and never moves, so that application threads can use it without allocating.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <new>

namespace jvmtap::agent {

inline size_t PageBytes() { return sysconf(_SC_PAGESIZE); }

template <typename T>
class Pages {
 public:
  explicit Pages(size_t count) : count_(count) {
    void* memory = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    // A transparent huge page would turn the first write into 2 MB.
    madvise(memory, bytes(), MADV_NOHUGEPAGE);
    items_ = static_cast<T*>(memory);
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(items_, bytes()); }

  T& operator[](size_t index) const { return items_[index]; }
  size_t size() const { return count_; }
  size_t IndexOf(const T* item) const { return item - items_; }

  // Back to zero bytes, giving the memory to the system. Concurrent reads stay valid.
  void Clear() {
    // The kernel refuses if the application has locked its memory.
    if (madvise(items_, bytes(), MADV_DONTNEED) != 0)
      std::memset(static_cast<void*>(items_), 0, bytes());
  }

 private:
  size_t bytes() const { return count_ * sizeof(T); }

  size_t count_;
  T* items_;
};

}  // namespace jvmtap::agent
