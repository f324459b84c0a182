cc_library(
    name = "owners",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//agent:__pkg__",
        "//test/agent:__pkg__",
    ],
    deps = [
        "//agent/hotspot",
        "//agent/jvm",
        "//agent/link",
        "//agent/probes",
        "//agent/trace",
        "//proto:wire_fields",
    ],
)
