"""The daemon's subjects, which do no I/O and know neither each other nor gRPC."""

load("//bazel:folder.bzl", "folder_library")

def subject(name, deps = []):
    """A library of all C++ files in the package, with the dependencies that a subject may have.

    Args:
      name: the target.
      deps: schemas and libraries that it needs besides.
    """
    folder_library(
        name = name,
        visibility = [
            "//daemon/events:__pkg__",
            "//daemon/history:__pkg__",
            "//daemon/ingest:__pkg__",
            "//daemon/jvm:__pkg__",
            "//daemon/serve:__pkg__",
            "//test:__subpackages__",
        ],
        deps = deps + [
            "//daemon/series",
            "//proto:api",
            "@system//:absl",
            "@system//:re2",
        ],
    )
