cc_library(
    name = "jvm",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//daemon:__pkg__",
        "//daemon/discovery:__pkg__",
        "//daemon/ingest:__pkg__",
        "//daemon/serve:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/gc",
        "//daemon/memory",
        "//daemon/safepoints",
        "//proto:api",
        "//proto:wire",
        "@system//:absl",
    ],
)
