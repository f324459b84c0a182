cc_library(
    name = "measure",
    testonly = True,
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    copts = ["-O0"],
    tags = ["manual"],
    deps = ["//test/rig"],
)

DATA = {
    "memory_cost.cc": ["//test/e2e/memory:libleaks.so"],
    "dashboard_cost.cc": [
        "//client/dashboard:node.sh",
        "//client/dashboard:time_to_use",
        "@npm//:node",
        "@npm//:package-lock.json",
    ],
}

# Tagged manual so that ./dev test does not spend time on linking them.
[cc_binary(
    name = source[:-len(".cc")],
    testonly = True,
    srcs = [source],
    data = DATA.get(source, []),
    tags = ["manual"],
    deps = [
        ":measure",
        "//proto:api",
        "//proto:wire",
        "//test/history:simulated_daemon",
        "@system//:absl",
        "@system//:re2",
    ],
) for source in glob(["*_cost.cc"])]
