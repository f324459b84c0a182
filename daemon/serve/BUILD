cc_library(
    name = "serve",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/gc",
        "//daemon/jvm",
        "//daemon/memory",
        "//daemon/safepoints",
        "//proto:api",
        "//proto:api_service",
        "//proto:conventions",
        "//proto:health",
        "@system//:absl",
    ],
)
