load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "access",
    visibility = [
        "//daemon:__pkg__",
        "//daemon/api:__pkg__",
        "//daemon/http:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "@system//:absl",
        "@system//:openssl",
        "@system//:re2",
        "@system//:spdlog",
    ],
)
