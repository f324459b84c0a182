// The native methods of the workload Abuse that need no JVMTI.
#include <dlfcn.h>
#include <fcntl.h>
#include <jni.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { kFewDescriptors = 512 };

static struct rlimit usual_limit;
static int taken[kFewDescriptors];
static int taken_count;

// Large enough to be sampled more often than not.
JNIEXPORT void AllocateAndFree(void) {
  void* volatile block = malloc(100 << 10);
  free(block);
}

JNIEXPORT void Java_Abuse_allocate(JNIEnv* jni, jclass, jbyteArray pinned) {
  AllocateAndFree();
  void* bytes = (*jni)->GetPrimitiveArrayCritical(jni, pinned, NULL);
  AllocateAndFree();
  (*jni)->ReleasePrimitiveArrayCritical(jni, pinned, bytes, JNI_ABORT);
  jclass type = (*jni)->FindClass(jni, "java/lang/IllegalStateException");
  if (type == NULL) return;
  jmethodID hash = (*jni)->GetMethodID(jni, type, "hashCode", "()I");
  if (hash == NULL) return;
  (*jni)->CallIntMethod(jni, pinned, hash);
  AllocateAndFree();
  if (!(*jni)->ExceptionCheck(jni)) (*jni)->ThrowNew(jni, type, "expected");
  AllocateAndFree();
}

JNIEXPORT void Java_Abuse_loadAndUnload(JNIEnv* jni, jclass, jstring library, jint times) {
  const char* path = (*jni)->GetStringUTFChars(jni, library, NULL);
  for (int i = 0; i < times; ++i) {
    void* handle = dlopen(path, RTLD_NOW);
    if (handle == NULL) (*jni)->FatalError(jni, dlerror());
    usleep(i % 8 * 100);
    dlclose(handle);
  }
  (*jni)->ReleaseStringUTFChars(jni, library, path);
}

JNIEXPORT void Java_Abuse_takeDescriptors(JNIEnv*, jclass) {
  if (taken_count == 0) getrlimit(RLIMIT_NOFILE, &usual_limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){kFewDescriptors, usual_limit.rlim_max});
  for (int fd; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;) taken[taken_count++] = fd;
}

// Ends the JVM if something has closed a descriptor that was not its own.
JNIEXPORT void Java_Abuse_releaseDescriptors(JNIEnv* jni, jclass) {
  while (taken_count > 0) {
    if (close(taken[--taken_count]) != 0) (*jni)->FatalError(jni, "a descriptor was closed");
  }
  setrlimit(RLIMIT_NOFILE, &usual_limit);
}

JNIEXPORT void Java_Abuse_spawn(JNIEnv* jni, jclass) {
  if (system("set -- /proc/$$/fd/*; echo inherited $#") != 0)
    (*jni)->FatalError(jni, "a child failed");
}

static void* AttachAndEnd(void* argument) {
  JavaVM* vm = argument;
  void* jni = NULL;
  (*vm)->AttachCurrentThreadAsDaemon(vm, &jni,
                                     &(JavaVMAttachArgs){JNI_VERSION_1_8, "undead", NULL});
  return NULL;
}

// The stack is too large for glibc to keep, so the thread's record is unmapped with it.
JNIEXPORT void Java_Abuse_abandonThread(JNIEnv* jni, jclass) {
  JavaVM* vm = NULL;
  (*jni)->GetJavaVM(jni, &vm);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 20);
  pthread_t thread = 0;
  if (pthread_create(&thread, &attributes, AttachAndEnd, vm) == 0) pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}

JNIEXPORT jlong Java_Abuse_trim(JNIEnv*, jclass) {
  malloc_trim(0);
  const struct mallinfo2 figures = mallinfo2();
  return (jlong)(figures.uordblks + figures.hblkhd);
}

JNIEXPORT jboolean Java_Abuse_lockMemory(JNIEnv*, jclass) {
  return mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0;
}
