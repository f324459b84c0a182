load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "fleet",
    visibility = ["//visibility:public"],
    deps = [
        "//client",
        "//proto:api",
        "//proto:conventions",
        "//proto:tally",
        "@system//:absl",
        "@system//:re2",
    ],
)
