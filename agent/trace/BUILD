cc_library(
    name = "trace",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//agent:__subpackages__",
        "//test/agent:__pkg__",
    ],
    deps = [
        "//proto:conventions",
        "//proto:wire_fields",
    ],
)
