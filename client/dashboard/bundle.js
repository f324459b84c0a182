// Bundles the page. Into the directory that is its argument, it writes the C++ definitions that
// assets.h declares, and the licences of the bundled packages.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

async function bundle(entry) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    outdir: "out",
    bundle: true,
    minify: true,
    target: "es2023",
    preserveSymlinks: true,
    loader: { ".woff2": "dataurl" },
    metafile: true,
    write: false,
  });
  const text = (suffix) => outputFiles.find((file) => file.path.endsWith(suffix)).text;
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const notices = [...new Set(packages)].map((dir) => {
    const { name, version, license } = JSON.parse(readFileSync(`${dir}/package.json`));
    const file = readdirSync(dir).find((file) => /^licen[sc]e/i.test(file));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(`${dir}/${file}`) : ""}`;
  });
  return { script: text(".js"), style: text(".css"), notices: notices.join("\n\n") };
}

const app = await bundle("web/main.tsx");
const flame = await bundle("web/flame_page.tsx");
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const policy = `default-src 'none'; script-src ${hash(flame.script)}; style-src ${hash(flame.style)}`;

const constants = {
  kIndexHtml: readFileSync("web/index.html"),
  kIconSvg: readFileSync("web/icon.svg"),
  kScript: app.script,
  kStyle: app.style,
  kLicenses: app.notices,
  kFlamePageStart: `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<style>${flame.style}</style>
<body><script id="data" type="application/json">`,
  kFlamePageEnd: `</script>
<script>${flame.script}</script>
<script type="text/plain">${flame.notices}</script>
`,
};
const definitions = Object.entries(constants).map(
  ([name, text]) => `const char jvmtap::dashboard::${name}[] = R"jvmtap(${text})jvmtap";\n`,
);
const [, , out] = process.argv;
writeFileSync(`${out}/NOTICES`, app.notices);
writeFileSync(
  `${out}/bundled_assets.cpp`,
  `#include "client/dashboard/assets.h"\n${definitions.join("")}`,
);
