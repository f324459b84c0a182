// The static C++ runtime refers to a few symbols that only recent glibc has. Defining them here,
// hidden from the rest of the process, lets one library load on glibc 2.17 and on musl.
#include <dlfcn.h>

extern "C" {

char __libc_single_threaded = 0;

#if __GLIBC_PREREQ(2, 35)
// Set by the linker to this library's unwind index.
extern char __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));

// The agent catches its exceptions before they leave it, so only its own frames are ever unwound.
int _dl_find_object(void* /*address*/, dl_find_object* result) noexcept {
  *result = {};
  result->dlfo_eh_frame = __GNU_EH_FRAME_HDR;
  return 0;
}
#endif
}
