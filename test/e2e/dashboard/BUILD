# The cases are in client/dashboard/test, beside the page and its linters.
sh_test(
    name = "dashboard",
    timeout = "long",
    srcs = ["//client/dashboard:node.sh"],
    args = [
        "$(location @npm//:node)",
        "$(location //client/dashboard:browser_test)",
    ],
    data = [
        "//:installation",
        "//client/dashboard:browser_test",
        "//test/workloads",
        "@npm//:node",
        "@npm//:package-lock.json",
    ],
)
