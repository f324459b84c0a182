load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "history",
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/calls",
        "//daemon/jvm",
        "//daemon/series",
        "//daemon/serve",
        "//proto:api",
        "//proto:conventions",
        "//proto:store",
        "@system//:absl",
        "@system//:spdlog",
        "@system//:sqlite",
        "@system//:zstd",
    ],
)
