cc_library(
    name = "ingest",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//daemon:__pkg__",
        "//daemon/discovery:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/gc",
        "//daemon/jvm",
        "//daemon/memory",
        "//daemon/safepoints",
        "//proto:wire",
        "@system//:absl",
        "@system//:re2",
        "@system//:spdlog",
    ],
)
