"""The daemon's subjects, which do no I/O and know neither each other nor gRPC."""

def subject(name):
    """A library of all C++ files in the package, with the dependencies that a subject may have.

    Args:
      name: the target.
    """
    native.cc_library(
        name = name,
        srcs = native.glob(["*.cc"]),
        hdrs = native.glob(["*.h"]),
        visibility = [
            "//daemon/ingest:__pkg__",
            "//daemon/jvm:__pkg__",
            "//daemon/serve:__pkg__",
            "//test:__subpackages__",
        ],
        deps = [
            "//daemon/series",
            "//proto:api",
            "@system//:absl",
            "@system//:re2",
        ],
    )
