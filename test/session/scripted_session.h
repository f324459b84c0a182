// The frames of a made-up JVM that has some of nearly every kind of data, on ScriptedAgent's clock.
// They lack an id and a sequence number.
#pragma once

#include <string>

#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

wire::v1::AgentFrame ScriptedHello();
// `second` counts from 1.
wire::v1::AgentFrame ScriptedSecond(int second);
// With a class histogram in it.
std::string ScriptedNmtDetail();

}  // namespace jvmtap::daemon
