cc_library(
    name = "client",
    srcs = ["client.cc"],
    hdrs = ["client.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//proto:api",
        "//proto:conventions",
        "//proto:services",
        "@system//:absl",
        "@system//:grpc",
    ],
)
