#include "daemon/contention/wait.h"

#include "absl/strings/ascii.h"

namespace jvmtap::daemon {

Interned<ThreadName> ThreadName::Of(std::string text, ThreadKind kind) {
  if (auto known = Interned<ThreadName>::Existing({text, kind, {}})) return known;
  std::string pool;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!absl::ascii_isdigit(text[i])) {
      pool += text[i];
    } else if (i == 0 || !absl::ascii_isdigit(text[i - 1])) {
      pool += '#';
    }
  }
  if (pool == text) return Interned(ThreadName{std::move(text), kind, {}});
  return Interned(
      ThreadName{std::move(text), kind, Interned(ThreadName{std::move(pool), kind, {}})});
}

}  // namespace jvmtap::daemon
