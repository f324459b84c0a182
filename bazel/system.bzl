"""Makes the machine's libraries and JDK available to the build, so that it needs no network."""

# Target name in @system -> pkg-config modules.
_LIBRARIES = {
    "absl": [
        "absl_cleanup",
        "absl_flat_hash_map",
        "absl_flat_hash_set",
        "absl_statusor",
        "absl_str_format",
        "absl_strings",
        "absl_synchronization",
        "absl_time",
    ],
    "grpc": ["grpc++"],
    "gtest": ["gmock_main"],
    "openssl": ["openssl"],
    "protobuf": ["protobuf"],
    "re2": ["re2"],
    "sqlite": ["sqlite3"],
    "zlib": ["zlib"],
    "zstd": ["libzstd"],
}

# Parts of the C library and of the compiler's runtime, which stay shared.
_SHARED = ["-ldl", "-lm", "-lrt", "-lpthread"]

def _run(ctx, command):
    result = ctx.execute(command)
    if result.return_code != 0:
        fail("{} failed; ./dev setup installs what is missing:\n{}".format(" ".join(command), result.stderr))
    return result.stdout.strip()

def _static_link_flags(ctx, modules, first = []):
    flags = _run(ctx, ["pkg-config", "--static", "--libs-only-l", "--libs-only-L"] + modules).split(" ")
    archives = {flag: None for flag in first + flags if flag and flag not in _SHARED}

    # One argument, because Bazel may reorder or merge separate ones.
    return [
        "-Wl,--push-state,-Bstatic,--start-group,{},--end-group,--pop-state".format(",".join(archives)),
        "-pthread",
    ]

def _system_impl(ctx):
    javac = ctx.which("javac")
    if not javac:
        fail("javac is not on PATH; ./dev setup installs it")
    jdk = javac.realpath.dirname.dirname
    ctx.symlink(jdk.get_child("include"), "jdk_include")
    ctx.symlink(jdk.get_child("bin").get_child("javac"), "javac")
    ctx.symlink(jdk.get_child("bin").get_child("jar"), "jar")
    ctx.symlink(ctx.which("protoc"), "protoc")
    build = """
package(default_visibility = ["//visibility:public"])
exports_files(["javac", "jar", "protoc"])
cc_library(name = "jvmti", hdrs = glob(["jdk_include/**/*.h"]), includes = ["jdk_include", "jdk_include/linux"])
cc_library(name = "rapidcheck", linkopts = ["-l:librapidcheck.a"])
cc_library(name = "yaml", linkopts = ["-lyaml-cpp"])
# Header-only, because distributions ship no static spdlog or fmt.
cc_library(name = "spdlog", defines = ["SPDLOG_FMT_EXTERNAL", "FMT_HEADER_ONLY"])
"""
    for name, modules in _LIBRARIES.items():
        first = ["-lgrpc++_reflection"] if name == "grpc" else []
        build += "cc_library(name = {}, linkopts = {})\n".format(repr(name), _static_link_flags(ctx, modules, first))
    ctx.file("BUILD", build)

_system = repository_rule(implementation = _system_impl, local = True)

def _stand_in_impl(ctx):
    ctx.file("WORKSPACE")
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

# Bazel's own files load from some repositories, and it would download them.
_stand_in = repository_rule(implementation = _stand_in_impl, attrs = {"files": attr.string_dict()})

def _native_rules(name, package, rules):
    _stand_in(name = name, files = {
        package + "/BUILD": "",
        package + "/defs.bzl": "".join(["def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(rule) for rule in rules]),
    })

def system_repositories(name = "system"):
    """Declares @system and the stand-ins for rule sets that Bazel would download.

    Args:
      name: the repository that holds the machine's libraries.
    """
    _system(name = name)

    # Every test depends on these tools, whether or not coverage is asked for.
    _stand_in(name = "remote_coverage_tools", files = {
        "BUILD": "\n".join([
            'sh_binary(name = "{}", srcs = ["fail.sh"], visibility = ["//visibility:public"])'.format(tool)
            for tool in ["coverage_report_generator", "lcov_merger"]
        ]),
        "fail.sh": "#!/bin/sh\necho 'bazel coverage is not set up' >&2\nexit 1\n",
    })
    _stand_in(name = "bazel_skylib", files = {
        "BUILD": "",
        "bzl_library.bzl": "def bzl_library(**kwargs):\n    pass\n",
    })
    _native_rules(name = "rules_python", package = "python", rules = ["py_binary", "py_library", "py_test"])
    _native_rules(
        name = "rules_cc",
        package = "cc",
        rules = ["cc_binary", "cc_import", "cc_library", "cc_proto_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"],
    )
    _native_rules(
        name = "rules_java",
        package = "java",
        rules = ["java_binary", "java_import", "java_library", "java_runtime", "java_toolchain"],
    )
