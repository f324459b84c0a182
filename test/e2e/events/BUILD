load("//bazel:folder.bzl", "folder_test")

folder_test(
    name = "events",
    timeout = "long",
    deps = [
        "//daemon/ingest",
        "//proto:api",
        "//proto:conventions",
        "//proto:wire",
        "//test/e2e:fixtures",
        "//test/rig",
    ],
)
