load("//bazel:java.bzl", "java_jar")

java_jar(
    name = "workloads",
    srcs = glob([
        "*.java",
        "abuse/*.java",
    ]),
    release = 8,
    visibility = ["//test:__subpackages__"],
)

java_jar(
    name = "shop",
    srcs = ["Driver.java"] + glob(["shop/*.java"]),
    classpath = ["/usr/share/java/{}.jar".format(library) for library in [
        "HikariCP",
        "h2",
        "jakarta-annotation-api",
        "log4j-1.2",
        "slf4j-api",
        "slf4j-nop",
        "tomcat10-embed-core",
    ]],
    release = 11,
    visibility = ["//test:__subpackages__"],
)
