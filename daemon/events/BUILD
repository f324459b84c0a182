load("//daemon:subject.bzl", "subject")

subject(name = "events")
