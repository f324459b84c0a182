load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "memory",
    visibility = ["//agent:__subpackages__", "//test/e2e/memory:__pkg__"],
    deps = [
        "//agent/hotspot",
        "//agent/jvm",
        "//agent/link",
        "//agent/probes",
        "//agent/trace",
        "//proto:wire_fields",
    ],
)
