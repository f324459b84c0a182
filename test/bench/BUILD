cc_binary(
    name = "wait_cost",
    testonly = True,
    srcs = ["wait_cost.cc"],
    copts = ["-O0"],
    deps = [
        "//test/rig",
        "@system//:absl",
        "@system//:re2",
    ],
)
