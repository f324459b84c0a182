load("//bazel:folder.bzl", "folder_binary")

folder_binary(
    name = "record",
    testonly = True,
    copts = ["-O0"],
    tags = ["manual"],
    deps = [
        "//proto:conventions",
        "//test/rig",
    ],
)
