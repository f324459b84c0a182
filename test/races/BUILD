load("//bazel:folder.bzl", "folder_test")

# For ThreadSanitizer, through ./dev sanitize.
folder_test(
    name = "races",
    linkopts = ["-Wl,--allow-multiple-definition"],
    tags = ["manual"],
    deps = [
        "//daemon/metrics",
        "//test/history:simulated_daemon",
        "//test/rig:process",
        "//test/session",
    ],
)
