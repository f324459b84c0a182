load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "api",
    apart = ["doorway.cc"],
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/access",
        "//daemon/calls",
        "//proto:api",
        "//proto:conventions",
        "//proto:health",
        "//proto:services",
        "@system//:absl",
        "@system//:grpc",
        "@system//:spdlog",
    ],
)
