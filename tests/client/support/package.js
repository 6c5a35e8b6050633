// The JavaScript package as a user gets it: the archive that `run` has packed, installed in an empty folder.

import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

import { buildSync } from "esbuild";

import { listen, repository, run } from "./service.js";

/** Returns the folder, and the package's module. */
export async function installPackage(service) {
  const folder = mkdtempSync(join(service.home, "app-"));
  writeFileSync(join(folder, "package.json"), '{"type": "module"}');
  await run("npm", ["install", "--offline", "--no-audit", "--no-fund", process.env.PACKAGE_ARCHIVE], { cwd: folder });
  writeFileSync(join(folder, "package.js"), 'export * from "imgpress";');
  return { folder, exports: await import(join(folder, "package.js")) };
}

/** Type-checks `source` as an app's strictest settings would, and compiles it. Returns the path of the result. */
export async function compile(folder, name, source) {
  writeFileSync(join(folder, `${name}.ts`), source);
  const flags = "--strict --noUncheckedIndexedAccess --module nodenext --target es2022 --lib es2023,dom,dom.iterable";
  await run(join(repository, "node_modules/.bin/tsc"), [...flags.split(" "), `${name}.ts`], { cwd: folder });
  return join(folder, `${name}.js`);
}

/** Serves a page from another origin than the service's. Its script is `code`, which can import the package by name. */
export async function serveApp(t, folder, code, body = "<input type=file>") {
  const installed = join(folder, "node_modules/imgpress");
  const { exports } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  const entries = Object.entries(exports).map(([name, entry]) => [join("imgpress", name), entry.default.slice(1)]);
  const importMap = JSON.stringify({ imports: Object.fromEntries(entries) });
  const page = `<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content="width=device-width">
    <title>App</title><script type=importmap>${importMap}</script><body>${body}`;
  const server = createServer(({ url }, response) => {
    const script = url === "/app.js" ? code : url.startsWith("/dist/") && readFileSync(join(installed, url));
    response
      .setHeader("content-type", script === false ? "text/html" : "text/javascript")
      .end(script === false ? page : script);
  });
  t.after(() => server.close());
  return listen(server);
}

/** Bundles `code` as an app's build would, with the package and the repository's React and Vue. */
export function bundle(folder, code, options = {}) {
  const stdin = { contents: code, resolveDir: folder, loader: "jsx" };
  const settings = { bundle: true, format: "esm", jsx: "automatic", nodePaths: [join(repository, "node_modules")] };
  return buildSync({ stdin, ...settings, ...options, write: false }).outputFiles[0].text;
}
