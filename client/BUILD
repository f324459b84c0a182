cc_library(
    name = "client",
    srcs = [
        "client.cc",
        "server.cc",
    ],
    hdrs = [
        "client.h",
        "server.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//proto:api",
        "//proto:conventions",
        "//proto:services",
        "@system//:absl",
        "@system//:grpc",
        "@system//:openssl",
    ],
)
