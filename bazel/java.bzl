"""Compiles the Java workloads with the machine's javac."""

def java_jar(name, srcs, release, classpath = [], **kwargs):
    """Builds NAME.jar, whose manifest names the libraries that it needs.

    Args:
      name: the target.
      srcs: Java files.
      release: the oldest Java that must run it.
      classpath: absolute paths of the machine's jars.
      **kwargs: passed to the genrule.
    """
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [name + ".jar"],
        tools = ["@system//:javac", "@system//:jar"],
        cmd = """
            classes=$$(mktemp -d)
            trap 'rm -r $$classes' EXIT
            $(location @system//:javac) --release {} -g -encoding UTF-8 -Xlint:all,-options,-path,-classfile -Werror \
                -proc:none -cp "{}" -d $$classes $(SRCS)
            echo "Class-Path: {}" | fold -w 70 | sed '2,$$s/^/ /' > $$classes/manifest
            $(location @system//:jar) cfm $@ $$classes/manifest -C $$classes .
        """.format(release, ":".join(classpath), " ".join(classpath)),
        **kwargs
    )
