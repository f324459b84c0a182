#include "daemon/contention/api_forms.h"

#include <array>

namespace jvmtap::daemon {

v1::Frame ToApi(const Frame& frame) {
  v1::Frame out;
  out.set_class_name(*frame.method->class_name);
  out.set_method(*frame.method->name);
  out.set_line(frame.line);
  return out;
}

v1::Party ToApiWithoutFrames(const Party& party) {
  constexpr std::array kKinds = {v1::THREAD_KIND_PLATFORM, v1::THREAD_KIND_VIRTUAL,
                                 v1::THREAD_KIND_PINNED};
  v1::Party out;
  out.set_thread_id(party.thread);
  if (party.name) {
    out.set_thread_name(party.name->text);
    out.set_pool(PoolOf(party.name)->text);
    out.set_kind(kKinds[static_cast<size_t>(party.name->kind)]);
  }
  if (party.stack) out.mutable_stack()->set_truncated(party.stack->truncated);
  return out;
}

v1::Party ToApi(const Party& party) {
  v1::Party out = ToApiWithoutFrames(party);
  if (party.stack) {
    for (const Interned<Frame>& frame : party.stack->frames)
      *out.mutable_stack()->add_frames() = ToApi(*frame);
  }
  return out;
}

v1::Lock ToApi(const Interned<LockClass>& lock_class, uint32_t lock_hash) {
  constexpr std::array kKinds = {v1::LOCK_KIND_MONITOR, v1::LOCK_KIND_CONCURRENT,
                                 v1::LOCK_KIND_OTHER};
  v1::Lock out;
  out.set_id(lock_hash);
  if (lock_class) {
    out.set_class_name(lock_class->name);
    out.set_kind(kKinds[static_cast<size_t>(lock_class->kind)]);
  }
  return out;
}

v1::Holding ToApi(Holding holding) {
  constexpr std::array kHoldings = {v1::HOLDING_UNSPECIFIED,  v1::HOLDING_OWNED,
                                    v1::HOLDING_RELEASED,     v1::HOLDING_HAND_OVER,
                                    v1::HOLDING_UNATTRIBUTED, v1::HOLDING_UNATTRIBUTED};
  return kHoldings[static_cast<size_t>(holding)];
}

}  // namespace jvmtap::daemon
