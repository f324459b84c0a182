load("//bazel:proto.bzl", "cc_proto")

WIRE = glob(["jvmtap/wire/v1/*.proto"])

filegroup(
    name = "api_schemas",
    srcs = glob(["jvmtap/v1/*.proto"]),
    visibility = ["//client/dashboard:__pkg__"],
)

cc_proto(
    name = "api",
    srcs = glob(["jvmtap/v1/*.proto"]),
    visibility = [
        "//client:__subpackages__",
        "//daemon:__subpackages__",
        "//proto:__subpackages__",
        "//test:__subpackages__",
    ],
)

[cc_library(
    name = name,
    srcs = [name + ".cc"],
    hdrs = [name + ".h"],
    visibility = [
        "//client:__subpackages__",
        "//daemon:__subpackages__",
        "//proto:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [
        ":api",
        "@system//:absl",
    ],
) for name in [
    "services",
    "tally",
    "units",
]]

cc_library(
    name = "pause_sizes",
    hdrs = ["pause_sizes.h"],
    visibility = ["//daemon:__subpackages__"],
    deps = [":api"],
)

cc_proto(
    name = "store",
    srcs = ["jvmtap/store/v1/store.proto"],
    imports = glob(["jvmtap/v1/*.proto"]),
    visibility = [
        "//daemon:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [":api"],
)

cc_proto(
    name = "health",
    srcs = ["grpc/health/v1/health.proto"],
    visibility = ["//daemon/api:__pkg__"],
    alwayslink = True,
)

cc_proto(
    name = "wire",
    srcs = WIRE,
    visibility = [
        "//daemon:__subpackages__",
        "//test:__subpackages__",
    ],
)

genrule(
    name = "wire_fields_generate",
    srcs = WIRE,
    outs = ["jvmtap/wire/v1/fields.h"],
    cmd = "awk -f $(location //bazel:wire_fields.awk) $(SRCS) > $@",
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
    hdrs = glob(
        ["*.h"],
        exclude = [
            "services.h",
            "tally.h",
            "units.h",
        ],
    ),
    visibility = ["//visibility:public"],
)

filegroup(
    name = "api_sources",
    srcs = glob(["jvmtap/v1/*.proto"]),
    visibility = ["//test:__subpackages__"],
)
