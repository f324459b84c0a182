#include "daemon/contention/wait.h"

#include <re2/re2.h>

namespace jvmtap::daemon {

Interned<ThreadName> ThreadName::Of(std::string text, ThreadKind kind) {
  static const RE2 kNumber(R"(\d+)");
  std::string pool = text;
  if (RE2::GlobalReplace(&pool, kNumber, "#") == 0)
    return Interned(ThreadName{std::move(text), kind, {}});
  return Interned(
      ThreadName{std::move(text), kind, Interned(ThreadName{std::move(pool), kind, {}})});
}

}  // namespace jvmtap::daemon
