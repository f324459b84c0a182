// The native methods of the workload Leaks. They take no arguments that they need JNI for.
#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NATIVE(name)                                                                            \
  void Java_Leaks_##name(__attribute__((unused)) void* jni, __attribute__((unused)) void* type, \
                         int amount)

enum { kMegabyte = 1 << 20, kSmall = 4096, kFragment = 32768, kCrumb = 136, kSpacer = 24 };

// So that the compiler cannot leave out a block that is never read.
static void* volatile last;

static void* Touch(void* block, size_t bytes) { return last = memset(block, 1, bytes); }

// Each block begins with the address of the next.
static void FreeList(void* list) {
  while (list != NULL) {
    void* next = *(void**)list;
    free(list);
    list = next;
  }
}

// Half in small blocks from an arena, and half in large ones that are mapped one by one.
NATIVE(leakBlocks) {
  for (int i = 0; i < amount; ++i) {
    Touch(malloc(kMegabyte / 2), kMegabyte / 2);
    for (int j = 0; j < kMegabyte / 2 / kSmall; ++j) Touch(malloc(kSmall), kSmall);
  }
}

NATIVE(churnBlocks) {
  for (int i = 0; i < amount * (kMegabyte / kSmall / 2); ++i) {
    last = calloc(1, kSmall / 2);
    last = realloc(last, kSmall * 3 / 2);
    free(last);
  }
}

// The small blocks that stay keep the allocator from joining or returning the freed ones.
NATIVE(fragment) {
  void* list = NULL;
  for (int i = 0; i < amount * (kMegabyte / kFragment); ++i) {
    void** block = Touch(malloc(kFragment), kFragment);
    *block = list;
    list = block;
    last = malloc(600);
  }
  FreeList(list);
}

// Frees every other of many small blocks, which are too large for the fast lists that glibc may
// join.
NATIVE(crumble) {
  void* list = NULL;
  for (size_t i = 0; i < amount * (kMegabyte / (kCrumb + sizeof(size_t))); ++i) {
    void** block = malloc(kCrumb);
    *block = list;
    list = block;
    last = malloc(kSpacer);
  }
  FreeList(list);
}

NATIVE(mapPages) {
  const size_t bytes = (size_t)amount * kMegabyte;
  Touch(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes);
}

// Ends the JVM unless a forked child can allocate and exit.
NATIVE(leakInChild) {
  if (fork() == 0) {
    Java_Leaks_leakBlocks(NULL, NULL, amount);
    _exit(0);
  }
  int status = 1;
  if (wait(&status) < 0 || status != 0) abort();
}

NATIVE(touchStack) {
  volatile char* bytes = alloca(amount);
  for (int i = amount - 1; i >= 0; i -= 1024) bytes[i] = 1;
}
