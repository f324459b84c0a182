load("//bazel:folder.bzl", "folder_binary")

folder_binary(
    name = "jvmtapd",
    apart = ["flags.cc"],
    visibility = [
        "//:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/access",
        "//daemon/api",
        "//daemon/diagnose",
        "//daemon/discovery",
        "//daemon/footprint",
        "//daemon/history",
        "//daemon/http",
        "//daemon/ingest",
        "//daemon/jvm",
        "//daemon/metrics",
        "//daemon/serve",
        "//proto:conventions",
        "@system//:absl",
        "@system//:spdlog",
    ],
)
