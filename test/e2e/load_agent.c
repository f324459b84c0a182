// Loads the agent as a JVM would and gives it a bad option, which takes it through an exception.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) {
    puts(dlerror());
    return 1;
  }
  int (*on_load)(void*, const char*, void*) = dlsym(library, "Agent_OnLoad");
  return on_load(NULL, "colour=blue", NULL);
}
