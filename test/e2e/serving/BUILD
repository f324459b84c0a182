load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "serving",
    timeout = "long",
    data = [
        "//:packaging",
        "//proto:api_sources",
    ],
    deps = [
        "//daemon/api",
        "//daemon/footprint",
        "//daemon/http",
        "//daemon/metrics",
        "//proto:api",
        "//proto:services",
        "//test/e2e:fixtures",
        "//test/rig",
        "@system//:re2",
    ],
)
