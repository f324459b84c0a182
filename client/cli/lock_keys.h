// The keys of `jvmtap locks --by`, and how each shows a row.
#pragma once

#include <string>
#include <vector>

#include "client/render/table.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {

// Such as "owner-stack".
std::string KeyName(v1::LockKey key);
// From names with commas between. Throws UsageError for an unknown one.
std::vector<v1::LockKey> ParseKeys(const std::string& names);
std::string AllKeyNames();

render::Column KeyColumn(v1::LockKey key);
render::Cell KeyCell(v1::LockKey key, const v1::LockRow& row);

}  // namespace jvmtap::cli
