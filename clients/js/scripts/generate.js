// Writes the two committed files that are made from others. With `--check`, it fails if either is out of date.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { buildSync } from "esbuild";
import openapiTypes, { astToString } from "openapi-typescript";
import ts from "typescript";

const repository = join(import.meta.dirname, "../../..");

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

/** `imgpress dev` embeds it, so that building the program needs no Node.js. */
function demoBundle() {
  const contents = 'export * from "./index.ts"; export * from "./element/index.ts";';
  const stdin = { contents, resolveDir: join(repository, "clients/js/src") };
  const options = { bundle: true, minify: true, format: "esm", target: "es2022", loader: { ".css": "text" } };
  return buildSync({ stdin, ...options, write: false }).outputFiles[0].text;
}

const outputs = { "clients/js/src/schema.ts": types, "cli/demo/imgpress.min.js": demoBundle };
for (const [name, make] of Object.entries(outputs)) {
  const [path, text] = [join(repository, name), `// Made by \`make openapi\`. Do not edit it.\n${await make()}`];
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${name} has drifted; run \`make openapi\`.`);
    process.exitCode = 1;
  }
}
