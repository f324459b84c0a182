load("//bazel:proto.bzl", "cc_proto")

API = glob(["jvmtap/v1/*.proto"])

cc_proto(
    name = "api",
    srcs = API,
    visibility = [
        "//client:__subpackages__",
        "//daemon:__subpackages__",
        "//test:__subpackages__",
    ],
)

cc_proto(
    name = "api_service",
    srcs = ["jvmtap/v1/service.proto"],
    grpc = True,
    imports = [file for file in API if not file.endswith("/service.proto")],
    visibility = ["//daemon/serve:__pkg__"],
    deps = [":api"],
)

cc_proto(
    name = "health",
    srcs = ["grpc/health/v1/health.proto"],
    visibility = ["//daemon/serve:__pkg__"],
    alwayslink = True,
)

cc_proto(
    name = "wire",
    srcs = ["jvmtap/wire/v1/wire.proto"],
    visibility = [
        "//daemon:__subpackages__",
        "//test:__subpackages__",
    ],
)

genrule(
    name = "wire_fields_generate",
    srcs = ["jvmtap/wire/v1/wire.proto"],
    outs = ["jvmtap/wire/v1/fields.h"],
    cmd = "awk -f $(location //bazel:wire_fields.awk) $< > $@",
    tools = ["//bazel:wire_fields.awk"],
)

cc_library(
    name = "wire_fields",
    hdrs = ["jvmtap/wire/v1/fields.h"],
    includes = ["."],
    visibility = ["//agent:__subpackages__"],
)

cc_library(
    name = "conventions",
    hdrs = ["conventions.h"],
    visibility = ["//visibility:public"],
)
