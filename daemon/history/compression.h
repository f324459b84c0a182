// zstd frames with checksums. Any thread may call.
#pragma once

#include <string>
#include <string_view>

namespace jvmtap::daemon {

std::string Compress(std::string_view bytes);
// Throws ArchiveError if the frame is damaged or holds more than 128 MB.
std::string Decompress(std::string_view frame);

}  // namespace jvmtap::daemon
