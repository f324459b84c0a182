// The page's files. bundle.js writes the definitions.
#pragma once

namespace jvmtap::dashboard {

extern const char kIndexHtml[];
extern const char kIconSvg[];
extern const char kScript[];
extern const char kStyle[];
extern const char kLicenses[];

// A flame graph as one file is these two around its data.
extern const char kFlamePageStart[];
extern const char kFlamePageEnd[];

}  // namespace jvmtap::dashboard
