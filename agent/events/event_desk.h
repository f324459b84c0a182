// Takes the daemon's orders to the controller, and reports what is enabled.
#pragma once

#include <jvmti.h>

#include <array>
#include <functional>
#include <string>

#include "agent/control/controller.h"
#include "agent/events/jvm_switchboard.h"
#include "agent/link/mailbox.h"
#include "agent/options.h"

namespace jvmtap::agent {

class EventDesk {
 public:
  // Turns on the defaults. It must outlive the JVM, and so must `probes`.
  EventDesk(jvmtiEnv* jvmti, JNIEnv* jni, const Probes& probes, const Internals& internals,
            const Options& options, bool is_attach, Mailbox& mailbox);

  // For the poller. Returns when it is next due. `follow` brings the probes that only read the
  // switches into line, before any order is reported as done.
  int64_t Poll(JNIEnv* jni, const std::function<void()>& follow);
  // For any thread, as the JVM exits.
  void Stop() { controller_.Stop(); }

 private:
  struct Outcome {
    uint64_t id;
    std::string refusal;
  };

  void Obey(const std::string& order, std::vector<Outcome>& outcomes);
  void ReportShortfalls();
  std::string EncodeState() const;

  Mailbox& mailbox_;
  const Switches& switches_;
  const Unavailable unavailable_;
  JvmSwitchboard switchboard_;
  Controller controller_;
  uint64_t connection_ = 0;
  std::string reported_state_;
};

}  // namespace jvmtap::agent
