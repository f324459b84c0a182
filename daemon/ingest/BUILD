load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "ingest",
    apart = ["agent_listener.cc"],
    visibility = [
        "//daemon:__pkg__",
        "//daemon/discovery:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/events",
        "//daemon/gc",
        "//daemon/jvm",
        "//daemon/memory",
        "//daemon/safepoints",
        "//proto:pause_sizes",
        "//proto:wire",
        "@system//:absl",
        "@system//:re2",
        "@system//:spdlog",
    ],
)
