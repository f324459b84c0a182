load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "diagnose",
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/calls",
        "//proto:api",
        "//proto:pause_sizes",
        "//proto:units",
        "@system//:absl",
        "@system//:re2",
    ],
)
