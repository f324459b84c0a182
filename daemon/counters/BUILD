cc_library(
    name = "counters",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//daemon/ingest:__pkg__",
        "//daemon/jvm:__pkg__",
        "//daemon/serve:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/series",
        "//proto:api",
        "@system//:absl",
        "@system//:re2",
    ],
)
