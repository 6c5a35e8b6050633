// The JavaScript package as a user gets it: the archive that `run` has packed, installed in an empty folder.

import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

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
export async function serveApp(t, folder, code) {
  const imports = { imgpress: "/imgpress.js", thumbhash: "/thumbhash.js" };
  const scripts = {
    "/app.js": code,
    "/imgpress.js": readFileSync(join(folder, "node_modules/imgpress/dist/index.js")),
    "/thumbhash.js": readFileSync(join(repository, "node_modules/thumbhash/thumbhash.js")),
  };
  const page = `<script type=importmap>${JSON.stringify({ imports })}</script><body><input type=file>`;
  const server = createServer(({ url }, response) =>
    response.setHeader("content-type", scripts[url] ? "text/javascript" : "text/html").end(scripts[url] ?? page),
  );
  t.after(() => server.close());
  return listen(server);
}
