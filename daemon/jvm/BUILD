load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "jvm",
    visibility = [
        "//daemon:__pkg__",
        "//daemon/discovery:__pkg__",
        "//daemon/history:__pkg__",
        "//daemon/ingest:__pkg__",
        "//daemon/serve:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/events",
        "//daemon/gc",
        "//daemon/memory",
        "//daemon/safepoints",
        "//proto:api",
        "//proto:wire",
        "@system//:absl",
    ],
)
