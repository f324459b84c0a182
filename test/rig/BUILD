# Apart, so that a test that needs no JVM does not build the installation.
cc_library(
    name = "process",
    testonly = True,
    srcs = ["process.cc"],
    hdrs = ["process.h"],
    copts = ["-O0"],
    visibility = ["//test:__subpackages__"],
    deps = ["@system//:absl"],
)

cc_library(
    name = "rig",
    testonly = True,
    srcs = glob(
        ["*.cc"],
        exclude = ["process.cc"],
    ),
    hdrs = glob(["*.h"]),
    copts = ["-O0"],
    data = [
        "//:installation",
        "//test/workloads",
        "//test/workloads:shop",
    ],
    visibility = ["//test:__subpackages__"],
    deps = [
        ":process",
        "//client",
        "//client/pages",
        "//proto:api",
        "@system//:absl",
    ],
)
