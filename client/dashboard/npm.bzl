"""Installs the dashboard's locked npm packages as @npm. It is the build's only use of a network."""

def _npm_impl(ctx):
    for file in ["package.json", "package-lock.json", ".npmrc"]:
        ctx.file(file, ctx.read(Label("//client/dashboard:" + file)))
    if not ctx.which("npm"):
        fail("npm is not on PATH; ./dev setup installs it")
    result = ctx.execute(["npm", "ci", "--omit=dev", "--prefer-offline"])
    if result.return_code != 0:
        fail("npm ci failed:\n" + result.stderr)
    ctx.symlink(ctx.which("node"), "node")

    # The lock file stands for the packages beside it.
    ctx.file("BUILD", 'exports_files(["node", "package-lock.json"])')

npm_repository = repository_rule(implementation = _npm_impl)
