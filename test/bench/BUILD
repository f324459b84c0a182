cc_library(
    name = "measure",
    testonly = True,
    srcs = [
        "measure.cc",
        "tape.cc",
    ],
    hdrs = [
        "measure.h",
        "tape.h",
    ],
    copts = ["-O0"],
    tags = ["manual"],
    deps = [
        "//proto:wire",
        "//test/rig",
        "@system//:re2",
    ],
)

cc_library(
    name = "busy_history",
    testonly = True,
    srcs = ["busy_history.cc"],
    hdrs = ["busy_history.h"],
    copts = ["-O1"],
    tags = ["manual"],
    deps = [
        ":measure",
        "//test/history:simulated_daemon",
    ],
)

DEPS = {
    "bad_peer_cost.cc": ["//test/e2e/peers:mocks"],
    "dashboard_cost.cc": [":busy_history"],
    "history_cost.cc": [":busy_history"],
}

DATA = {
    "scrape_cost.cc": ["java/ClientJava.java"],
    "service_cost.cc": glob(["java/*.java"]),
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
    # What they measure is in other programs and libraries.
    copts = ["-O0"],
    data = DATA.get(source, []),
    tags = ["manual"],
    deps = [
        ":measure",
        "//proto:api",
        "//proto:wire",
        "@system//:absl",
        "@system//:re2",
    ] + DEPS.get(source, []),
) for source in glob(["*_cost.cc"])]
