cc_library(
    name = "discovery",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/ingest",
        "//daemon/jvm",
        "@system//:absl",
        "@system//:re2",
    ],
)
