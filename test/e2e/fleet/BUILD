load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "fleet",
    timeout = "long",
    deps = [
        "//client/fleet",
        "//proto:api",
        "//test/e2e:fixtures",
        "//test/rig",
        "@system//:re2",
    ],
)
