import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { landscape } from "./support/pictures.js";
import { listen, run, startService } from "./support/service.js";

let service;

before(async () => (service = await startService()));
after(() => service.stop());

test("the OpenAPI document is valid", async () => {
  writeFileSync(join(service.home, "openapi.json"), JSON.stringify(await service.call("GET", "/openapi.json")));
  assert.match(await run("openapi-spec-validator", ["--schema", "3.1", "openapi.json"], { cwd: service.home }), /OK/);
});

test("Schemathesis finds no 500 and no undocumented answer", async (t) => {
  const receiver = createServer((request, response) => response.end());
  t.after(() => receiver.close());
  const webhook = await service.call("PUT", "/project/webhook", { url: await listen(receiver) });
  const cwd = service.folder({ "schemathesis.toml": settings(await createPathParameters()) });
  const options = [
    ...["run", `${service.base_url}/openapi.json`, "--header", `Authorization: Bearer ${service.api_key}`],
    ...["--header", `X-Integration-Key: ${service.user_login_key}`],
    // This route is left out because the service would send webhooks to whatever URL Schemathesis made up.
    ...["--exclude-name", "PUT /project/webhook"],
  ];
  const fuzz = async (...filter) => {
    const report = await run("schemathesis", [...options, ...filter], { cwd });
    t.diagnostic(report.match(/\d+ generated, \d+ passed/)[0]);
  };

  // Deletions go last, so that the other routes have something to find.
  await fuzz("--exclude-method", "DELETE");
  assert.equal((await service.call("GET", "/project/webhook")).url, webhook.url);
  await fuzz("--include-method", "DELETE");
});

/** Makes a space, a job and so on, and returns their ids. With made-up ids, nearly every answer would be a 404. */
async function createPathParameters() {
  const user = `/project/users/${service.user_id}`;
  const picture = landscape(30, 20);
  async function sendBytes() {
    const fields = { filename: "a.png", size: picture.length, keep_source: true, variants: { a: { quality: "auto" } } };
    const { upload_id, url } = await service.call("POST", `${user}/uploads`, fields);
    assert.ok((await fetch(url, { method: "PUT", body: picture })).ok);
    return upload_id;
  }
  const { job_id, file_id } = await service.call("POST", `/project/uploads/${await sendBytes()}/complete`);
  assert.equal((await service.call("GET", `/project/jobs/${job_id}?wait=20`)).status, "done");
  return {
    user_id: service.user_id,
    external_id: "demo",
    space_id: (await service.call("POST", `${user}/spaces`, { name: "team" })).id,
    upload_id: await sendBytes(),
    job_id,
    file_id,
    jti: (await service.call("POST", `${user}/tokens`, {})).jti,
    delivery_id: (await service.call("GET", "/project/webhook/deliveries")).items[0].id,
  };
}

function settings(pathParameters) {
  const parameters = Object.entries(pathParameters).map(([name, value]) => `"path.${name}" = "${value}"`);
  return [readFileSync(join(import.meta.dirname, "schemathesis.toml")), "[parameters]", ...parameters].join("\n");
}
