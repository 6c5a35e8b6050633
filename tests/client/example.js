// Drives a production build of examples/listings. `make test-example` runs it, and `make test` does not.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { assertAccessible, launchChromium, pick } from "./support/browser.js";
import { landscape } from "./support/pictures.js";
import { eventually, listen, repository, start, startService } from "./support/service.js";

let service, browser, example, site, backend;

async function freeAddress() {
  const server = createServer();
  return new URL(await listen(server).finally(() => server.close()));
}

before(async () => {
  [service, browser, site, backend] = await Promise.all([
    startService(),
    launchChromium(),
    freeAddress(),
    freeAddress(),
  ]);
  const env = { PORT: site.port, BACKEND_PORT: backend.port, BUILD: "1" };
  example = start(join(repository, "examples/listings/run"), [join(service.home, ".imgpress/dev.json")], { env });
  while (!(await fetch(site).catch(() => ({}))).ok) {
    const ended = await Promise.race([example.ended, sleep(500)]);
    assert.ok(!ended, `The example stopped: ${ended?.stdout}${ended?.stderr}`);
  }
});
after(async () => {
  example?.child.kill();
  await Promise.all([example?.ended, browser?.close(), service.stop()]);
});

test("a listing keeps its drafts, shows them in order, and loses one that is taken down", async () => {
  const [page, faults] = [await browser.newPage({ deviceScaleFactor: 2 }), []];
  page.on("pageerror", (error) => faults.push(error.message));
  await page.goto(`${site}new`);
  await page.getByLabel("Title").fill("<b>Bike</b>");
  await page.getByRole("button", { name: "Add photos" }).waitFor();
  await pick(page, service.folder({ "a.png": landscape(900, 900), "b.png": landscape(900, 900, 1) }));
  await page.getByText("2 of 2 added.").waitFor();
  await page.getByRole("button", { name: "Move b.png earlier" }).click();
  await assertAccessible(page);
  const files = () => service.files("ext/example-seller");
  assert.deepEqual(
    (await files()).map((file) => file.expires_at === null),
    [false, false],
  );

  await page.getByRole("button", { name: "Publish" }).click();
  await page.getByRole("heading", { name: "<b>Bike</b>" }).waitFor();
  assert.deepEqual(
    (await files()).map((file) => file.expires_at),
    [null, null],
  );
  const [a, b] = (await files()).sort((one, other) => one.filename.localeCompare(other.filename));
  const shown = () =>
    page.locator("img").evaluateAll((images) => Promise.all(images.map((it) => it.decode().then(() => it.currentSrc))));
  await page.reload();
  assert.deepEqual(await shown(), [`${b.render_url}?w=560&h=700&fit=cover`, `${a.render_url}?w=96&h=96&fit=cover`]);
  await assertAccessible(page);

  const forged = { method: "POST", body: JSON.stringify({ type: "file.blocked", data: { file_id: a.id } }) };
  assert.equal((await fetch(`${backend}webhook`, forged)).status, 400);
  await service.call("PUT", `/project/files/${b.id}/block`, { reason: "Not the seller's." });
  await eventually(async () => {
    await page.reload();
    assert.deepEqual(await shown(), [`${a.render_url}?w=560&h=700&fit=cover`]);
  });
  assert.deepEqual(faults, []);
});

test("a listing cannot take another user's photo, or something that is no id", async () => {
  const upload = new FormData();
  upload.set("image", new Blob([landscape(30, 20)]));
  const request = { method: "POST", body: upload, headers: { authorization: `Bearer ${service.token}` } };
  const job = await (await fetch(`${service.base_url}/project/users/${service.user_id}/images`, request)).json();
  await service.call("GET", `/project/jobs/${job.job_id}?wait=20`);
  for (const photos of [job.file_id, "../webhook"]) {
    const body = new URLSearchParams({ title: "Stolen", photos });
    assert.equal((await fetch(`${site}api/listings`, { method: "POST", body })).status, 400);
  }
});
