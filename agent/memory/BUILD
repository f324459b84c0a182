cc_library(
    name = "memory",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//agent:__subpackages__",
        "//test/e2e/memory:__pkg__",
    ],
    deps = [
        "//agent/hotspot",
        "//agent/jvm",
        "//agent/link",
        "//agent/probes",
        "//agent/trace",
        "//proto:conventions",
        "//proto:wire_fields",
    ],
)
