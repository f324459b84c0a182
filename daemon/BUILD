cc_binary(
    name = "jvmtapd",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = [
        "//:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//daemon/api",
        "//daemon/discovery",
        "//daemon/ingest",
        "//daemon/jvm",
        "//daemon/serve",
        "//proto:conventions",
        "@system//:absl",
        "@system//:spdlog",
    ],
)
