load("//bazel:folder.bzl", "folder_library")

exports_files([
    ".npmrc",
    "node.sh",
    "package.json",
    "package-lock.json",
])

NODE = [
    "@npm//:node",
    "@npm//:package-lock.json",
]

# Works on a copy, because Node.js looks for packages beside the sources.
genrule(
    name = "bundle",
    srcs = glob(["web/**"]) + [
        "bundle.js",
        "package.json",
        "tsconfig.json",
        "//proto:api_schemas",
    ],
    outs = [
        "NOTICES",
        "bundled_assets.cpp",
    ],
    cmd = """
        out=$$PWD/$(RULEDIR) npm=$$PWD/$$(dirname $(location @npm//:node)) copy=$$(mktemp -d)
        trap 'rm -r $$copy' EXIT
        cp -L --parents $(SRCS) $$copy
        cd $$copy/client/dashboard
        ln -s $$npm/node_modules
        PATH=$$npm:$$PATH
        sh -ec "$$(node -p 'require("./package.json").scripts.generate')"
        node bundle.js $$out
    """,
    tools = NODE,
)

cc_library(
    name = "assets",
    srcs = ["bundled_assets.cpp"],
    hdrs = ["assets.h"],
)

folder_library(
    name = "dashboard",
    apart = ["http_server.cc"],
    visibility = [
        "//client/cli:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        ":assets",
        "//client",
        "//client/fleet",
        "//proto:api",
        "//proto:services",
        "@system//:absl",
        "@system//:openssl",
    ],
)

[genrule(
    name = name,
    testonly = True,
    srcs = glob(["test/*.ts"]),
    outs = [name + ".cjs"],
    cmd = """
        npm=$$PWD/$$(dirname $(location @npm//:node))
        $$npm/node $$npm/node_modules/esbuild/bin/esbuild $(location test/{}.ts) --outfile=$@ \
            --bundle --platform=node --format=cjs --packages=external --log-level=warning
    """.format(name),
    tools = NODE,
    visibility = ["//test:__subpackages__"],
) for name in [
    "browser_test",
    "time_to_use",
]]
