cc_library(
    name = "rig",
    testonly = True,
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O0"],
    data = [
        "//:installation",
        "//test/workloads",
        "//test/workloads:shop",
    ],
    visibility = ["//test:__subpackages__"],
    deps = [
        "//client",
        "//client/pages",
        "//proto:api",
        "@system//:absl",
    ],
)
