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
        "//client/render",
        "//proto:api",
        "//proto:conventions",
        "@system//:absl",
    ],
)
