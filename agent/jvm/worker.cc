#include "agent/jvm/worker.h"

#include <stdexcept>
#include <string>
#include <utility>

#include "agent/jvm/references.h"
#include "agent/trace/clock.h"

namespace jvmtap::agent {

Worker::Worker(Doorbell& bell, Trace& trace, Round round)
    : bell_(bell), trace_(trace), round_(std::move(round)) {}

void Worker::Start(jvmtiEnv* jvmti, JNIEnv* jni, const char* name) {
  const auto check = [&](bool ok) {
    if (Threw(jni) || !ok) throw std::runtime_error(std::string("cannot start the thread ") + name);
  };
  const Local<jclass> type(jni, jni->FindClass("java/lang/Thread"));
  check(true);
  jmethodID constructor =
      jni->GetMethodID(type.get(), "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
  check(true);
  // In the system group, so that it is not among the application's own threads.
  jint count = 0;
  Allocated<jthreadGroup> groups(jvmti);
  check(jvmti->GetTopThreadGroups(&count, groups.out()) == JVMTI_ERROR_NONE && count > 0);
  const Local<> group(jni, groups.get()[0]);
  const Local<> text(jni, jni->NewStringUTF(name));
  check(true);
  const Local<> thread(jni, jni->NewObject(type.get(), constructor, group.get(), text.get()));
  check(true);
  const auto run = [](jvmtiEnv*, JNIEnv* jni, void* self) { static_cast<Worker*>(self)->Run(jni); };
  check(jvmti->RunAgentThread(thread.get(), run, this, JVMTI_THREAD_NORM_PRIORITY) ==
        JVMTI_ERROR_NONE);
}

void Worker::Stop() {
  stopping_ = true;
  bell_.Ring();
}

void Worker::Run(JNIEnv* jni) {
  CpuMeter cpu;
  while (!stopping_) {
    int64_t due_ns = 0;
    try {
      due_ns = round_(jni);
    } catch (const std::exception&) {
      // Native memory has run out, which may pass; or the round has been cut short by Stop.
      due_ns = NowNs() + kSecondNs;
    }
    trace_.statistics.Add(Statistic::kCpuNs, cpu.LapNs());
    if (!stopping_) trace_.freezes.Sleep(bell_, due_ns);
  }
}

}  // namespace jvmtap::agent
