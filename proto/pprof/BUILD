load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "pprof",
    visibility = [
        "//client:__subpackages__",
        "//daemon:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [
        "//proto:api",
        "//proto:conventions",
        "@system//:absl",
    ],
)
