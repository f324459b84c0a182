cc_library(
    name = "hotspot",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:__subpackages__"],
    deps = [
        "//agent/jvm",
        "//agent/trace",
    ],
)
