load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "daemon",
    deps = [
        "//daemon/contention",
        "//daemon/counters",
        "//daemon/discovery",
        "//daemon/gc",
        "//daemon/ingest",
        "//daemon/jvm",
        "//daemon/memory",
        "//daemon/serve",
        "//proto:api",
        "//proto:wire",
    ],
)
