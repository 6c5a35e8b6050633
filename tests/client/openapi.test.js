import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { compile } from "./support/package.js";
import { landscape } from "./support/pictures.js";
import { listen, repository, run, startService } from "./support/service.js";

const openapi = join(repository, "docs/openapi.json");
const picture = landscape(60, 40);
let service;

before(async () => (service = await startService()));
after(() => service.stop());

test("the OpenAPI document is valid", async () => {
  writeFileSync(join(service.home, "openapi.json"), JSON.stringify(await service.call("GET", "/openapi.json")));
  assert.match(await run("openapi-spec-validator", ["--schema", "3.1", "openapi.json"], { cwd: service.home }), /OK/);
});

async function assertUploaded(user, url) {
  const [file] = await service.files(user.id);
  assert.deepEqual(
    [file.width, file.metadata, file.tags, file.folder, file.classifier, file.variants.small.width, file.url],
    [30, { album: 7 }, ["a", "b"], null, null, 6, url],
  );
}

test("a generated TypeScript client compiles and uploads", async () => {
  const cwd = service.folder({ "package.json": '{"type": "module"}' });
  symlinkSync(join(repository, "node_modules"), join(cwd, "node_modules"));
  await run("node_modules/.bin/openapi-typescript", [openapi, "--output", "api.d.ts"], { cwd });
  const source = `
    import createClient from "openapi-fetch";
    import type { paths } from "./api.js";

    export async function main(baseUrl: string, key: string, user_id: string, image: File): Promise<string> {
      const client = createClient<paths>({ baseUrl, headers: { authorization: "Bearer " + key } });
      const params = { path: { user_id } };
      const token = await client.POST("/project/users/{user_id}/tokens", { params, body: { scopes: ["files:read"] } });
      const upload = await client.POST("/project/users/{user_id}/uploads", { params, body: { filename: "a", size: 1 } });
      if (!token.data || !upload.data) throw new Error("refused");
      const accepted = await client.POST("/project/users/{user_id}/images", {
        params,
        body: { image, width: 30, visibility: "public", metadata: { album: 7 }, tags: ["a", "b"], variants: { small: { width: 6 } } },
        bodySerializer(body) {
          const form = new FormData();
          for (const [name, value] of Object.entries(body)) {
            form.append(name, value instanceof Blob || typeof value === "string" ? value : JSON.stringify(value));
          }
          return form;
        },
      });
      if (accepted.error) throw new Error(accepted.error.detail);
      const path = { job_id: accepted.data.job_id };
      const { data: job } = await client.GET("/project/jobs/{job_id}", { params: { path, query: { wait: 20 } } });
      return job?.status === "done" ? job.url : "";
    }`;
  const [{ main }, user] = [await import(await compile(cwd, "app", source)), await service.newUser()];
  await assertUploaded(user, await main(service.base_url, service.api_key, user.id, new File([picture], "a.png")));
});

test("a generated Python client compiles and uploads", async () => {
  const program = `
import sys
from uuid import UUID
from imgpress_client import AuthenticatedClient, models, types
from imgpress_client.api.files import list_files
from imgpress_client.api.jobs import get_job
from imgpress_client.api.uploads import upload_image

client, user = AuthenticatedClient(sys.argv[1], sys.argv[2]), UUID(sys.argv[3])
form = models.ImageForm(
    image=types.File(open("a.png", "rb"), "a.png"), width=30, quality=models.QualityType1.AUTO, keep_source=False,
    visibility=models.Visibility.PUBLIC, tags=["a", "b"], metadata=models.ImageFormMetadata.from_dict({"album": 7}),
    variants=models.ImageFormVariants.from_dict({"small": {"width": 6}}),
)
assert not any("None" in hint for hint in models.ImageForm.__annotations__.values())
job = get_job.sync(upload_image.sync(user, client=client, body=form).job_id, client=client, wait=20)
assert isinstance(job, models.DoneJob) and isinstance(list_files.sync(user, client=client).items[0], models.File)
print(job.url, end="")`;
  const [cwd, user] = [service.folder({ "a.png": picture }), await service.newUser()];
  await run("openapi-python-client", ["generate", "--path", openapi, "--meta", "none", "--fail-on-warning"], { cwd });
  await run("python3", ["-m", "compileall", "-q", "imgpress_client"], { cwd });
  await assertUploaded(user, await run("python3", ["-c", program, service.base_url, user.token, user.id], { cwd }));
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
