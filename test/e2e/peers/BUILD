load("//bazel:folder.bzl", "folder_test")

cc_library(
    name = "mocks",
    testonly = True,
    hdrs = [
        "mock_agent.h",
        "relay.h",
        "wire_socket.h",
    ],
    visibility = ["//test/bench:__pkg__"],
    deps = [
        "//proto:conventions",
        "//proto:wire",
        "//test/rig",
    ],
)

folder_test(
    name = "peers",
    timeout = "long",
    deps = [
        ":mocks",
        "//daemon/ingest",
        "//proto:api",
        "//test/e2e:fixtures",
        "//test/e2e/serving:ports",
        "//test/rig",
        "@system//:re2",
        "@system//:zlib",
    ],
)
