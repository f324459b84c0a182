#include "daemon/history/compression.h"

#include <zstd.h>

#include <memory>

#include "daemon/series/stored_forms.h"

namespace jvmtap::daemon {

std::string Compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw ArchiveError(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::string Decompress(std::string_view frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  CheckStored(size <= 128 << 20);
  std::string bytes(size, '\0');
  CheckStored(ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size()) ==
              size);
  return bytes;
}

}  // namespace jvmtap::daemon
