load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "client",
    deps = [
        "//client/render",
        "//proto:api",
    ],
)
