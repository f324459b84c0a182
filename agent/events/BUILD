cc_library(
    name = "events",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:__pkg__"],
    deps = [
        "//agent:options",
        "//agent/control",
        "//agent/hotspot",
        "//agent/jvm",
        "//agent/link",
        "//agent/probes",
        "//proto:wire_fields",
    ],
)
