load("//bazel:folder.bzl", "folder_test")

cc_library(
    name = "simulated_daemon",
    testonly = True,
    hdrs = ["simulated_daemon.h"],
    visibility = ["//test:__subpackages__"],
    deps = [
        "//daemon/diagnose",
        "//daemon/history",
        "//test/daemon:scripted_agent",
    ],
)

folder_test(
    name = "history",
    data = glob(["formats/*"]),
    deps = [
        ":simulated_daemon",
        "//test/rig:process",
    ],
)
