load("//bazel:folder.bzl", "folder_test")

cc_library(
    name = "fixtures",
    testonly = True,
    hdrs = ["fixtures.h"],
    visibility = ["//test/e2e:__subpackages__"],
    deps = [
        "//proto:api",
        "//test/rig",
    ],
)

folder_test(
    name = "e2e",
    timeout = "eternal",
    data = [
        "agent_symbols.txt",
        "load_agent.c",
    ],
    shard_count = 3,
    deps = [
        "//proto:api",
        "//proto:wire",
        "//test/rig",
        "@system//:re2",
    ],
)
