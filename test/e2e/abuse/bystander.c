// A second JVMTI agent that wants what jvmtap wants: monitor, class and code events, stacks, and a
// hook of its own in Unsafe.park. It also redefines classes for the workload Abuse.
#include <jvmti.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static jvmtiEnv* environment;
static void (*next_park)(JNIEnv*, jobject, jboolean, jlong);
static atomic_long parks;

static void Park(JNIEnv* jni, jobject unsafe, jboolean absolute, jlong time) {
  ++parks;
  next_park(jni, unsafe, absolute, time);
}

static void OnBind(jvmtiEnv* jvmti, JNIEnv*, jthread, jmethodID method, void*, void** address) {
  char* name = NULL;
  if ((*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) != JVMTI_ERROR_NONE) return;
  if (strcmp(name, "park") == 0 && next_park == NULL) {
    next_park = *address;
    *address = Park;
  }
  (*jvmti)->Deallocate(jvmti, (unsigned char*)name);
}

static void OnMonitor(jvmtiEnv* jvmti, JNIEnv*, jthread thread, jobject) {
  jvmtiFrameInfo frames[8];
  jint count = 0;
  (*jvmti)->GetStackTrace(jvmti, thread, 0, 8, frames, &count);
}

static void OnClass(jvmtiEnv* jvmti, JNIEnv*, jthread, jclass type) {
  (*jvmti)->SetTag(jvmti, type, 1);
}

static void OnPause(jvmtiEnv*) {}

JNIEXPORT jint Agent_OnLoad(JavaVM* vm, char*, void*) {
  if ((*vm)->GetEnv(vm, (void**)&environment, JVMTI_VERSION_1_2) != JNI_OK) return JNI_ERR;
  jvmtiEnv* jvmti = environment;
  jvmtiCapabilities potential = {0};
  (*jvmti)->GetPotentialCapabilities(jvmti, &potential);
  const jvmtiCapabilities wanted = {
      .can_redefine_classes = 1,
      .can_tag_objects = 1,
      .can_generate_monitor_events = 1,
      .can_generate_garbage_collection_events = 1,
      .can_generate_native_method_bind_events = 1,
      .can_generate_early_vmstart = potential.can_generate_early_vmstart};
  const jvmtiEventCallbacks callbacks = {.NativeMethodBind = OnBind,
                                         .MonitorContendedEnter = OnMonitor,
                                         .ClassPrepare = OnClass,
                                         .GarbageCollectionStart = OnPause};
  const jvmtiEvent events[] = {JVMTI_EVENT_NATIVE_METHOD_BIND, JVMTI_EVENT_MONITOR_CONTENDED_ENTER,
                               JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_GARBAGE_COLLECTION_START};
  jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &wanted) |
                     (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
  for (size_t i = 0; i < sizeof(events) / sizeof(events[0]); ++i)
    error |= (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
  return error == JVMTI_ERROR_NONE ? JNI_OK : JNI_ERR;
}

JNIEXPORT jlong Java_Abuse_parksSeen(JNIEnv*, jclass) { return parks; }

JNIEXPORT void Java_Abuse_redefine(JNIEnv* jni, jclass, jclass type, jbyteArray code) {
  jbyte* bytes = (*jni)->GetByteArrayElements(jni, code, NULL);
  const jvmtiClassDefinition definition = {type, (*jni)->GetArrayLength(jni, code),
                                           (unsigned char*)bytes};
  if ((*environment)->RedefineClasses(environment, 1, &definition) != JVMTI_ERROR_NONE)
    (*jni)->FatalError(jni, "a class could not be redefined");
  (*jni)->ReleaseByteArrayElements(jni, code, bytes, JNI_ABORT);
}
