// The profiles under /debug/pprof/, by the conventions of Go's net/http/pprof.
#pragma once

#include <string>

#include "daemon/calls/calls.h"
#include "daemon/http/http_server.h"

namespace jvmtap::daemon {

// `query` is as it was sent, without the question mark.
HttpReply AnswerProfile(const Calls& calls, const std::string& name, const std::string& query);

}  // namespace jvmtap::daemon
