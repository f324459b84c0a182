cc_library(
    name = "calls",
    hdrs = ["calls.h"],
    visibility = [
        "//daemon:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [
        "//proto:services",
        "@system//:absl",
    ],
)
