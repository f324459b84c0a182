load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "series",
    visibility = ["//daemon:__subpackages__"],
    deps = [
        "//proto:api",
        "//proto:store",
        "//proto:tally",
        "@system//:absl",
    ],
)
