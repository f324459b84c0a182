load("//bazel:test.bzl", "folder_test")

folder_test(
    name = "e2e",
    timeout = "eternal",
    data = [
        "agent_symbols.txt",
        "load_agent.c",
    ],
    shard_count = 2,
    deps = [
        "//proto:api",
        "//proto:wire",
        "//test/rig",
        "@system//:re2",
    ],
)
