"""Compiles the schemas under proto/ with the machine's protoc."""

def cc_proto(name, srcs, grpc = False, deps = [], imports = [], **kwargs):
    """A C++ library of the messages, or with `grpc` of the services, in `srcs`.

    Args:
      name: the cc_library.
      srcs: .proto files.
      grpc: whether to generate service stubs rather than messages.
      deps: C++ libraries that the generated code needs.
      imports: .proto files that `srcs` import.
      **kwargs: passed to the cc_library.
    """
    suffix = ".grpc.pb" if grpc else ".pb"
    stems = [src[:-len(".proto")] + suffix for src in srcs]
    output = "--plugin=protoc-gen-grpc=$(location @system//:grpc_cpp_plugin) --grpc_out" if grpc else "--cpp_out"
    native.genrule(
        name = name + "_generate",
        srcs = srcs + imports,
        outs = [stem + extension for stem in stems for extension in (".h", ".cc")],
        tools = ["@system//:protoc", "@system//:grpc_cpp_plugin"],
        cmd = "$(location @system//:protoc) -Iproto {}=$(RULEDIR) {}".format(
            output,
            " ".join(["$(location {})".format(src) for src in srcs]),
        ),
    )
    native.cc_library(
        name = name,
        srcs = [stem + ".cc" for stem in stems],
        hdrs = [stem + ".h" for stem in stems],
        includes = ["."],
        deps = deps + ["@system//:grpc" if grpc else "@system//:protobuf"],
        **kwargs
    )
