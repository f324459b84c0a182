cc_library(
    name = "events",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:__pkg__"],
    deps = [
        "//agent:options",
        "//agent/jvm",
        "//agent/link",
        "//agent/probes",
        "//proto:wire_fields",
    ],
)
