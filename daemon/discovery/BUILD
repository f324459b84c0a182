load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "discovery",
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/ingest",
        "//daemon/jvm",
        "@system//:absl",
        "@system//:re2",
    ],
)
