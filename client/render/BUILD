cc_library(
    name = "render",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//client/cli:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//proto:api",
        "@system//:absl",
    ],
)
