// The API's messages for the things that waits consist of.
#pragma once

#include "daemon/contention/wait.h"
#include "jvmtap/v1/locks.pb.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::daemon {

v1::Frame ToApi(const Frame& frame);
v1::Party ToApi(const Party& party);
v1::Party ToApiWithoutFrames(const Party& party);
v1::Lock ToApi(const Interned<LockClass>& lock_class, uint32_t lock_hash);
v1::Holding ToApi(Holding holding);

}  // namespace jvmtap::daemon
