cc_binary(
    name = "jvmtap",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = [
        "//:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//client",
        "//client/render",
        "//proto:api",
        "//proto:conventions",
        "@system//:absl",
    ],
)
