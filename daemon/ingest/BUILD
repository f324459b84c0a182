cc_library(
    name = "ingest",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/jvm",
        "//daemon/memory",
        "//proto:wire",
        "@system//:absl",
        "@system//:spdlog",
    ],
)
