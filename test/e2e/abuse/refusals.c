// For LD_PRELOAD. It fails the agent's Nth request for a descriptor, pages or a thread, where N is
// $REFUSE.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int requests;

static bool Refuses(void* caller) {
  Dl_info library;
  if (dladdr(caller, &library) == 0 || strstr(library.dli_fname, "/libjvmtap.so") == NULL ||
      ++requests != atoi(getenv("REFUSE"))) {
    return false;
  }
  errno = ENOMEM;
  return true;
}

#define REFUSED Refuses(__builtin_return_address(0))

int eventfd(unsigned count, int flags) {
  return REFUSED ? -1 : (int)syscall(SYS_eventfd2, count, flags);
}

int pipe2(int ends[2], int flags) { return REFUSED ? -1 : (int)syscall(SYS_pipe2, ends, flags); }

void* mmap(void* at, size_t bytes, int protection, int flags, int fd, off_t offset) {
  return REFUSED ? MAP_FAILED : (void*)syscall(SYS_mmap, at, bytes, protection, flags, fd, offset);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                   void* argument) {
  __typeof__(pthread_create)* next = dlsym(RTLD_NEXT, "pthread_create");
  return REFUSED ? EAGAIN : next(thread, attributes, run, argument);
}
