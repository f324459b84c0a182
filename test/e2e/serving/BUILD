load("//bazel:folder.bzl", "folder_test")

cc_library(
    name = "ports",
    testonly = True,
    hdrs = ["ports.h"],
    visibility = ["//test/e2e:__subpackages__"],
    deps = [
        "//test/e2e:fixtures",
        "@system//:re2",
    ],
)

folder_test(
    name = "serving",
    timeout = "long",
    data = [
        "//:packaging",
        "//proto:api_sources",
    ],
    deps = [
        "//client/pages",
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
