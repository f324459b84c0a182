load("//bazel:folder.bzl", "folder_library")

folder_library(
    name = "session",
    testonly = True,
    tags = ["manual"],
    visibility = ["//test:__subpackages__"],
    deps = ["//test/daemon:scripted_agent"],
)
