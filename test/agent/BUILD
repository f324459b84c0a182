load("//bazel:folder.bzl", "folder_test")

# What the fuzzers need of the agent.
cc_library(
    name = "parsers",
    testonly = True,
    visibility = ["//test/fuzz:__pkg__"],
    deps = [
        "//agent:options",
        "//agent/link",
    ],
)

folder_test(
    name = "agent",
    deps = [
        "//agent:options",
        "//agent/control",
        "//agent/trace",
        "@system//:rapidcheck",
    ],
)
