load("//bazel:test.bzl", "folder_test")

folder_test(
    name = "agent",
    deps = [
        "//agent:options",
        "//agent/trace",
    ],
)
