cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = ["options.h"],
    visibility = [
        "//agent/events:__pkg__",
        "//test/agent:__pkg__",
    ],
    deps = ["//proto:conventions"],
)

# It names no library at all, so its few libc symbols bind to whichever libc the JVM runs on.
cc_binary(
    name = "libjvmtap.so",
    srcs = [
        "agent.cc",
        "portability.cc",
    ],
    features = [
        "-default_link_flags",
        "-supports_start_end_lib",
    ],
    linkopts = [
        "-fuse-ld=bfd",
        "-nodefaultlibs",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--gc-sections,-z,relro,-z,now,-z,nodelete,--hash-style=both,--strip-all",
        "-l:libstdc++.a",
        "-lgcc_eh",
        "-lgcc",
    ],
    linkshared = True,
    visibility = [
        "//:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "exports.lds",
        ":options",
        "//agent/events",
        "//agent/hotspot",
        "//agent/jvm",
        "//agent/link",
        "//agent/memory",
        "//agent/owners",
        "//agent/probes",
        "//proto:conventions",
        "//proto:wire_fields",
    ],
)
