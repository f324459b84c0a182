#include "client/cli/lock_keys.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/command.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

bool IsStack(v1::LockKey key) {
  return key == v1::LOCK_KEY_WAITER_STACK || key == v1::LOCK_KEY_OWNER_STACK;
}

std::string ColumnName(v1::LockKey key) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::LockKey_Name(key), "LOCK_KEY_"));
}

render::Cell Marker(v1::LockKey key, const std::string& text) {
  return IsStack(key) ? render::Cell(std::vector{text}) : text;
}

render::Cell PartyCell(v1::LockKey key, const v1::Party& party, bool folded) {
  switch (key) {
    case v1::LOCK_KEY_WAITER_THREAD:
    case v1::LOCK_KEY_OWNER_THREAD:
      return folded && party.thread_id() == 0 ? "[other]" : render::ThreadText(party);
    case v1::LOCK_KEY_WAITER_POOL:
    case v1::LOCK_KEY_OWNER_POOL:
      return folded && party.kind() == v1::THREAD_KIND_UNSPECIFIED ? "[other]"
                                                                   : render::PoolText(party);
    default:
      if (party.has_stack() && IsStack(key)) return render::StackLines(party.stack());
      if (party.has_frame()) return render::FrameText(party.frame());
      return Marker(key, folded ? "[other]" : "[stack unknown]");
  }
}

}  // namespace

std::string KeyName(v1::LockKey key) { return absl::StrReplaceAll(ColumnName(key), {{"_", "-"}}); }

std::string AllKeyNames() {
  std::string names;
  for (int key = 1; key <= v1::LockKey_MAX; ++key)
    absl::StrAppend(&names, key > 1 ? ", " : "", KeyName(static_cast<v1::LockKey>(key)));
  return names;
}

std::vector<v1::LockKey> ParseKeys(const std::string& names) {
  std::vector<v1::LockKey> keys;
  for (const absl::string_view name : absl::StrSplit(names, ',')) {
    const std::string constant =
        absl::AsciiStrToUpper(absl::StrReplaceAll(absl::StripAsciiWhitespace(name), {{"-", "_"}}));
    if (!v1::LockKey_Parse("LOCK_KEY_" + constant, &keys.emplace_back()) ||
        keys.back() == v1::LOCK_KEY_UNSPECIFIED) {
      throw UsageError(absl::StrCat("--by: '", name, "' is not one of ", AllKeyNames()));
    }
  }
  return keys;
}

render::Column KeyColumn(v1::LockKey key) {
  return {ColumnName(key), IsStack(key) ? render::Unit::kStack : render::Unit::kText};
}

render::Cell KeyCell(v1::LockKey key, const v1::LockRow& row) {
  if (key == v1::LOCK_KEY_LOCK_CLASS || key == v1::LOCK_KEY_LOCK) {
    if (row.folded() && !row.has_lock()) return "[other]";
    v1::Lock lock = row.lock();
    if (key == v1::LOCK_KEY_LOCK_CLASS) lock.clear_id();
    return render::LockText(lock) +
           (key == v1::LOCK_KEY_LOCK && row.folded() && lock.id() == 0 ? "@[other]" : "");
  }
  if (key < v1::LOCK_KEY_OWNER_THREAD) return PartyCell(key, row.waiter(), row.folded());
  if (row.holding() == v1::HOLDING_HAND_OVER) return Marker(key, "[hand-over]");
  if (row.holding() != v1::HOLDING_OWNED && row.holding() != v1::HOLDING_RELEASED)
    return Marker(key, "[unattributed]");
  render::Cell cell = PartyCell(key, row.owner(), row.folded());
  // A whole stack ends in the release.
  if (auto* text = std::get_if<std::string>(&cell);
      text != nullptr && row.holding() == v1::HOLDING_RELEASED)
    *text += " (released it)";
  return cell;
}

}  // namespace jvmtap::cli
