load("//bazel:folder.bzl", "folder_test")

cc_library(
    name = "scripted_agent",
    testonly = True,
    hdrs = ["scripted_agent.h"],
    visibility = ["//test:__subpackages__"],
    deps = [
        "//daemon/ingest",
        "//daemon/serve",
        "@system//:gtest",
    ],
)

folder_test(
    name = "daemon",
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/discovery",
        "//daemon/gc",
        "//daemon/ingest",
        "//daemon/jvm",
        "//daemon/memory",
        "//daemon/serve",
        "//proto:api",
        "//proto:wire",
        "@system//:rapidcheck",
    ],
)
