load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "render",
    visibility = [
        "//client/cli:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//proto:api",
        "//proto:conventions",
        "//proto:units",
        "//proto/pprof",
        "@system//:absl",
    ],
)
