"""Compiles a folder as one translation unit.

Parsing the protobuf, abseil and gRPC headers takes most of the time of a file, so this makes the
build and clang-tidy several times faster. The price is that names in anonymous namespaces must be
unique within a folder.
"""

def _sources(name, apart):
    files = native.glob(["*.cc"], exclude = apart, allow_empty = True)
    native.genrule(
        name = name + "_unit",
        outs = [name + "_unit.cc"],
        cmd = "touch $@" + "".join([
            """ && echo '#include "{}/{}"' >> $@""".format(native.package_name(), file)
            for file in files
        ]),
    )
    native.cc_library(name = name + "_files", textual_hdrs = files)
    return struct(srcs = [name + "_unit.cc"] + apart, deps = [name + "_files"])

def folder_library(name, deps, apart = [], **kwargs):
    """A cc_library of all C++ files in the package.

    Args:
      name: the target.
      deps: its dependencies.
      apart: files to compile by themselves, since only they need some large header.
      **kwargs: passed to the cc_library.
    """
    unit = _sources(name, apart)
    native.cc_library(name = name, srcs = unit.srcs, hdrs = native.glob(["*.h"]), deps = unit.deps + deps, **kwargs)

def folder_binary(name, deps, apart = [], **kwargs):
    """A cc_binary of all C++ files in the package.

    Args:
      name: the target.
      deps: its dependencies.
      apart: files to compile by themselves, since only they need some large header.
      **kwargs: passed to the cc_binary.
    """
    unit = _sources(name, apart)
    native.cc_binary(name = name, srcs = unit.srcs + native.glob(["*.h"]), deps = unit.deps + deps, **kwargs)

def folder_test(name, deps, apart = [], **kwargs):
    """One GoogleTest program of all C++ files in the package, since linking gRPC costs more than most tests do.

    Args:
      name: the target.
      deps: what the tests need besides GoogleTest.
      apart: files to compile by themselves, since only they need some large header.
      **kwargs: passed to the cc_test.
    """
    unit = _sources(name, apart)
    native.cc_test(
        name = name,
        srcs = unit.srcs + native.glob(["*.h"], allow_empty = True),
        copts = ["-O0"],
        deps = unit.deps + deps + ["@system//:absl", "@system//:gtest"],
        **kwargs
    )
