cc_library(
    name = "probes",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:__subpackages__"],
    deps = [
        "//agent/hotspot",
        "//agent/jvm",
        "//agent/link",
        "//agent/trace",
        "//proto:wire_fields",
    ],
)
