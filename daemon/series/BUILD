cc_library(
    name = "series",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//daemon:__subpackages__"],
    deps = [
        "//proto:api",
        "@system//:absl",
    ],
)
