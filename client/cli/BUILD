load("//bazel:folder.bzl", "folder_binary")

folder_binary(
    name = "jvmtap",
    apart = ["main.cc"],
    visibility = [
        "//:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//client",
        "//client/attach",
        "//client/dashboard",
        "//client/fleet",
        "//client/pages",
        "//client/render",
        "//proto:api",
        "//proto:conventions",
        "//proto:tally",
        "@system//:absl",
        "@system//:grpc",
        "@system//:re2",
    ],
)
