// A library that has another one allocate while the loader's lock is held, both as it is loaded and
// as it is unloaded.
#include <dlfcn.h>

static void CallBystander(void) {
  void* bystander = dlopen("libbystander.so", RTLD_LAZY | RTLD_NOLOAD);
  void (*allocate)(void) = dlsym(bystander, "AllocateAndFree");
  allocate();
  dlclose(bystander);
}

__attribute__((constructor)) static void OnLoad(void) { CallBystander(); }

__attribute__((destructor)) static void OnUnload(void) { CallBystander(); }
