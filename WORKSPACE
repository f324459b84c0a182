workspace(name = "jvmtap")

load("//bazel:system.bzl", "system_repositories")

system_repositories()
