workspace(name = "jvmtap")

load("//bazel:system.bzl", "system_repositories")
load("//client/dashboard:npm.bzl", "npm_repository")

system_repositories()

npm_repository(name = "npm")
