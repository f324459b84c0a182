load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "metrics",
    visibility = [
        "//daemon:__pkg__",
        "//daemon/http:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/calls",
        "//proto:api",
        "//proto:conventions",
        "@system//:absl",
    ],
)
