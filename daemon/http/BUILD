load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "http",
    apart = ["http_server.cc"],
    visibility = [
        "//daemon:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/access",
        "//daemon/calls",
        "//daemon/metrics",
        "//proto:api",
        "//proto:conventions",
        "//proto/pprof",
        "@system//:absl",
        "@system//:openssl",
    ],
)
