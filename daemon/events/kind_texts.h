// What users are told about each kind of event.
#pragma once

#include "proto/event_kinds.h"

namespace jvmtap::daemon {

struct KindTexts {
  const char* summary;
  const char* cost;
};

KindTexts TextsOf(Kind kind);

}  // namespace jvmtap::daemon
