load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "deploy",
    timeout = "long",
    data = ["//:packaging"],
    deps = [
        "//proto:api",
        "//proto:conventions",
        "//test/e2e:fixtures",
        "//test/rig",
        "@system//:re2",
        "@system//:yaml",
    ],
)
