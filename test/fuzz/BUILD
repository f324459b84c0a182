load("//bazel:folder.bzl", "folder_binary")

# All fuzzers in one program, which only ./dev fuzz and ./dev sanitize can build.
folder_binary(
    name = "fuzz",
    testonly = True,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [
        "//daemon/discovery",
        "//daemon/metrics",
        "//test/agent:parsers",
        "//test/history:simulated_daemon",
        "//test/rig:process",
        "//test/session",
        "@system//:re2",
    ],
)
