load("//daemon:subject.bzl", "subject")

subject(
    name = "events",
    deps = [
        "//proto:conventions",
        "//proto:wire",
    ],
)
