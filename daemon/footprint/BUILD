load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "footprint",
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "@system//:absl",
        "@system//:spdlog",
    ],
)
