// Ships HotSpot's perf data region.
#pragma once

#include <jni.h>

#include <string_view>

#include "agent/link/mailbox.h"
#include "agent/link/source.h"

namespace jvmtap::agent {

class PerfDataProbe final : public Source {
 public:
  // At the JVM's start. If there is no region, `mailbox` is told why.
  PerfDataProbe(JNIEnv* jni, Mailbox& mailbox);

  std::string_view region() const { return region_; }

  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  std::string_view region_;
};

}  // namespace jvmtap::agent
