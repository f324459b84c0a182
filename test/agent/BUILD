load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "agent",
    deps = [
        "//agent:options",
        "//agent/control",
        "//agent/trace",
        "@system//:rapidcheck",
    ],
)
