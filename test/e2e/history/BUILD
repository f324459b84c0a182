load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "history",
    timeout = "long",
    deps = [
        "//test/e2e:fixtures",
        "//test/rig",
        "@system//:sqlite",
    ],
)
