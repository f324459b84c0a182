#include "agent/probes/monitor_probe.h"

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

void MonitorProbe::OnEnter(JNIEnv* jni, jthread thread, jobject lock) {
  const int64_t now_ns = NowNs();
  LockClasses& classes = recorder_.classes();
  LockClass spare{};
  const uint32_t lock_class =
      classes.Id(jni, lock, classes.Of(jni, lock, spare), fields::WaitKind::WAIT_KIND_MONITOR);
  recorder_.Begin(jni, {now_ns, thread, lock, lock_class, 0});
}

}  // namespace jvmtap::agent
