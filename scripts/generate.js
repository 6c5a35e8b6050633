// Writes the committed files that are made from others. With `--check`, it fails if one is out of date.

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { buildSync } from "esbuild";
import openapiTypes, { astToString } from "openapi-typescript";
import ts from "typescript";

const repository = join(import.meta.dirname, "..");

/** The API's schemas, and one more for each list's query, which is named after its operation. */
async function types() {
  const { openapi, info, paths, components } = JSON.parse(readFileSync(join(repository, "docs/openapi.json"), "utf8"));
  const { schemas } = components;
  for (const { get } of Object.values(paths)) {
    const query = get?.parameters?.filter((parameter) => parameter.in === "query");
    if (!query?.length || get.operationId.endsWith("_by_external_id")) continue;
    const properties = query.map(({ name, description, schema }) => [name, { ...schema, description }]);
    schemas[`${get.operationId}_query`] = { type: "object", properties: Object.fromEntries(properties) };
  }
  for (const schema of Object.values(schemas)) delete schema.examples;
  const options = {
    defaultNonNullable: false,
    transform: ({ format }) => (format === "binary" ? ts.factory.createTypeReferenceNode("Blob") : undefined),
  };
  return astToString(await openapiTypes({ openapi, info, components: { schemas } }, options));
}

// The programs embed these bundles, so that building them needs no Node.js.
const BUNDLE = { bundle: true, minify: true, format: "esm", target: "es2022", write: false, absWorkingDir: repository };

function demoBundle() {
  const contents = 'export * from "./index.ts"; export * from "./element/index.ts";';
  const stdin = { contents, resolveDir: join(repository, "clients/js/src") };
  return buildSync({ ...BUNDLE, stdin, loader: { ".css": "text" } }).outputFiles[0].text;
}

/** It ends with the licences of the libraries in it, as those require. */
function consoleBundle(entry) {
  const options = { ...BUNDLE, entryPoints: [`clients/console/src/${entry}`], loader: { ".svg": "dataurl" } };
  const { outputFiles, metafile } = buildSync({ ...options, legalComments: "none", metafile: true });
  const folders = Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const licences = [...new Set(folders)].sort().map((folder) => {
    const name = readdirSync(join(repository, folder)).find((name) => /^licen[cs]e/i.test(name));
    return `/* ${folder.replace("node_modules/", "")}\n${readFileSync(join(repository, folder, name), "utf8").trim()}\n*/\n`;
  });
  // The page's policy has the hash of this text, and a browser drops carriage returns before it computes its own.
  return (outputFiles[0].text + licences.join("")).replaceAll("\r", "");
}

const outputs = {
  "clients/js/src/schema.ts": types,
  "cli/demo/imgpress.min.js": demoBundle,
  "functions/api/console/main.min.js": () => consoleBundle("main.tsx"),
  "functions/api/console/main.min.css": () => consoleBundle("main.css"),
};
for (const [name, make] of Object.entries(outputs)) {
  const [path, text] = [join(repository, name), `/* Made by \`make generate\`. Do not edit it. */\n${await make()}`];
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${name} has drifted; run \`make generate\`.`);
    process.exitCode = 1;
  }
}
