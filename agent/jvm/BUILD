cc_library(
    name = "jvm",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:__subpackages__"],
    deps = [
        "//agent/trace",
        "@system//:jvmti",
    ],
)
