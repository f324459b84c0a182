load("//bazel:folder.bzl", "folder_test")

cc_binary(
    name = "libbystander.so",
    testonly = True,
    srcs = [
        "bystander.c",
        "natives.c",
    ],
    linkopts = ["-Wl,-soname,libbystander.so"],
    linkshared = True,
    deps = ["@system//:jvmti"],
)

[cc_binary(
    name = "lib{}.so".format(name),
    testonly = True,
    srcs = [name + ".c"],
    linkshared = True,
) for name in [
    "refusals",
    "transient",
]]

folder_test(
    name = "abuse",
    timeout = "eternal",
    data = [
        ":libbystander.so",
        ":librefusals.so",
        ":libtransient.so",
    ],
    deps = [
        "//proto:api",
        "//proto:conventions",
        "//test/e2e:fixtures",
        "//test/rig",
    ],
)
