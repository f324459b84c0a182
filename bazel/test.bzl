"""One GoogleTest program per folder, because linking gRPC costs more than most tests do."""

def folder_test(name, deps, **kwargs):
    """A cc_test of all C++ files in the package.

    Args:
      name: the target.
      deps: what the tests need besides GoogleTest.
      **kwargs: passed to the cc_test.
    """
    native.cc_test(
        name = name,
        srcs = native.glob(["*.cc", "*.h"], allow_empty = True),
        copts = ["-O0"],
        deps = deps + ["@system//:absl", "@system//:gtest"],
        **kwargs
    )
