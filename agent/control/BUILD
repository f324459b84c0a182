cc_library(
    name = "control",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//agent:__subpackages__",
        "//test/agent:__pkg__",
    ],
    deps = [
        "//agent/trace",
        "//proto:conventions",
    ],
)
