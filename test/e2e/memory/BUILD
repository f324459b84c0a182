load("//bazel:folder.bzl", "folder_test")

cc_binary(
    name = "libleaks.so",
    testonly = True,
    srcs = ["leaks_jni.c"],
    linkshared = True,
    visibility = ["//test/bench:__pkg__"],
)

folder_test(
    name = "memory",
    timeout = "eternal",
    data = [":libleaks.so"],
    deps = [
        "//agent/memory",
        "//proto:api",
        "//test/e2e:fixtures",
        "//test/rig",
        "@system//:re2",
    ],
)
