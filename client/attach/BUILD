load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "attach",
    visibility = ["//client/cli:__pkg__"],
    deps = [
        "//proto:conventions",
        "@system//:absl",
        "@system//:re2",
    ],
)
