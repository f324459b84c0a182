load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "serve",
    visibility = [
        "//daemon:__pkg__",
        "//daemon/diagnose:__pkg__",
        "//daemon/history:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/calls",
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/events",
        "//daemon/gc",
        "//daemon/jvm",
        "//daemon/memory",
        "//daemon/safepoints",
        "//proto:api",
        "//proto:conventions",
        "//proto:units",
        "@system//:absl",
    ],
)
