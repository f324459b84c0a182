# The three files as they are installed. The CLI finds the other two relative to itself.
genrule(
    name = "installation",
    srcs = [
        "//agent:libjvmtap.so",
        "//client/cli:jvmtap",
        "//daemon:jvmtapd",
    ],
    outs = [
        "prefix/bin/jvmtap",
        "prefix/bin/jvmtapd",
        "prefix/lib/libjvmtap.so",
    ],
    cmd = """
        strip -o $(location prefix/bin/jvmtap) $(location //client/cli:jvmtap)
        strip -o $(location prefix/bin/jvmtapd) $(location //daemon:jvmtapd)
        cp $(location //agent:libjvmtap.so) $(location prefix/lib/libjvmtap.so)
    """,
    visibility = ["//test:__subpackages__"],
)

# What deploy/package/package.sh reads besides an installation.
filegroup(
    name = "packaging",
    srcs = [
        "LICENSE",
        "README.md",
    ] + glob([
        "deploy/**",
        "docs/**",
    ]),
    visibility = ["//test:__subpackages__"],
)
