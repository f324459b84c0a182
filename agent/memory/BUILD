cc_library(
    name = "memory",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:__subpackages__"],
    deps = [
        "//agent/hotspot",
        "//agent/jvm",
        "//agent/link",
        "//agent/probes",
        "//agent/trace",
        "//proto:wire_fields",
    ],
)
