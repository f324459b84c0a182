"""Compiles the schemas under proto/ with the machine's protoc."""

def cc_proto(name, srcs, deps = [], imports = [], **kwargs):
    """A C++ library of the messages in `srcs`.

    Args:
      name: the cc_library.
      srcs: .proto files.
      deps: C++ libraries that the generated code needs.
      imports: .proto files that `srcs` import.
      **kwargs: passed to the cc_library.
    """
    stems = [src[:-len(".proto")] + ".pb" for src in srcs]
    native.genrule(
        name = name + "_generate",
        srcs = srcs + imports,
        outs = [stem + extension for stem in stems for extension in (".h", ".cc")],
        tools = ["@system//:protoc"],
        cmd = "$(location @system//:protoc) -Iproto --cpp_out=$(RULEDIR) {}".format(
            " ".join(["$(location {})".format(src) for src in srcs]),
        ),
    )
    native.cc_library(
        name = name,
        srcs = [stem + ".cc" for stem in stems],
        hdrs = [stem + ".h" for stem in stems],
        includes = ["."],
        deps = deps + ["@system//:protobuf"],
        **kwargs
    )
