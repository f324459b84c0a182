cc_library(
    name = "pages",
    hdrs = ["lock_pages.h"],
    visibility = ["//visibility:public"],
    deps = ["//client"],
)
