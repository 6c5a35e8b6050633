// Runs the examples in the README and the manual as they are written.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";

import { launchChromium } from "./support/browser.js";
import { landscape } from "./support/pictures.js";
import { imgpress, listen, repository, run, startService } from "./support/service.js";

const photo = landscape(160, 100);
let service;

before(async () => {
  service = await startService();
  writeFileSync(join(service.home, "photo.jpg"), photo);
});
after(() => service.stop());

/** The page's code blocks in `language` that match `wanted`, as one program. */
function examples(page, language, wanted) {
  const blocks = [...readFileSync(join(repository, page), "utf8").matchAll(/^```(\w*)\n(.*?)^```/gms)];
  const found = blocks.filter(([, tag, code]) => tag === language && wanted.test(code));
  assert.notEqual(found.length, 0, `${page} has no ${language} example that matches ${wanted}`);
  return found.map(([, , code]) => code).join("");
}

function shell(script) {
  const strictly = 'set -euo pipefail; curl() { command curl --fail-with-body "$@"; }\n';
  const env = { PATH: `${dirname(imgpress)}:${process.env.PATH}`, XDG_CACHE_HOME: service.home, DATABASE_URL: "" };
  return run("bash", ["-c", strictly + script], { cwd: service.home, env });
}

test("the README's curl lines take a photo to done", async () => {
  assert.match(await shell(examples("README.md", "sh", /\bcurl /)), /"status": ?"done"/);
});

test("the API manual's shell lines do what it says", async () => {
  assert.match(await shell(examples("docs/api.md", "sh", /./)), /"status":"done".*"small":{"format":"webp"/);
  assert.equal(readFileSync(join(service.home, "small.webp")).toString("latin1", 8, 12), "WEBP");
  const { plan, storage_used } = await service.call("GET", "/project/users/ext/customer-42");
  assert.deepEqual([plan, storage_used], ["free", 0]);
});

test("the recipes do what they say", async (t) => {
  t.after(() => service.call("DELETE", "/project/webhook"));
  const printed = await shell(examples("docs/recipes.md", "sh", /./));
  assert.equal(printed.match(/{"width":96,"height":96,"url":"[^"]*\/public\//g).length, 2);
  assert.match(printed, /"render_url":"[^"]*\/render\/private\/.*{"visibility":"private"}.*"user.erased"/s);
  await assert.rejects(service.call("GET", "/project/users/ext/seller-7"), /not_found/);
});

test("the responsive picture gives each screen its own size, in the browser's best format", async (t) => {
  const user = await service.newUser();
  const wide = service.folder({ "wide.png": landscape(1400, 700) });
  await run(imgpress, ["upload", wide, "--url", service.base_url, "--token", user.token, "--user", user.id]);
  const [file] = await service.files(user.id);
  const app = createServer(({ url }, response) => {
    if (url !== "/picture.js") return response.setHeader("content-type", "text/html").end("<body>");
    response.setHeader("content-type", "text/javascript").end(examples("docs/render.md", "js", /srcset/));
  });
  const [browser, url] = [await launchChromium(), await listen(app)];
  t.after(() => browser.close().then(() => app.close()));

  for (const [screen, deviceScaleFactor, width] of [
    [320, 1, 320],
    [1000, 1, 640],
    [1000, 2, 1280],
  ]) {
    const page = await browser.newPage({ viewport: { width: screen, height: 600 }, deviceScaleFactor });
    await page.goto(url);
    const response = page.waitForResponse(/\/render\//);
    const shown = await page.evaluate(async (file) => {
      const image = document.body.appendChild((await import("/picture.js")).picture(file, "A landscape"));
      await image.decode();
      const bytes = await (await fetch(image.currentSrc)).blob();
      return (await createImageBitmap(bytes)).width;
    }, file);
    assert.deepEqual([shown, (await response).headers()["content-type"]], [width, "image/avif"]);
  }
});

test("the API manual's browser example uploads from another origin", async (t) => {
  const app = createServer(({ url }, response) => {
    if (url !== "/upload.js") return response.setHeader("content-type", "text/html").end("<input type=file>");
    response.setHeader("content-type", "text/javascript").end(examples("docs/api.md", "js", /uploadImage/));
  });
  const browser = await launchChromium();
  t.after(() => browser.close().then(() => app.close()));
  const page = await browser.newPage();
  await page.goto(await listen(app));
  const user = await service.newUser();
  async function upload(bytes) {
    await page.locator("input").setInputFiles(join(service.folder({ "photo.png": bytes }), "photo.png"));
    const example = async (input, where) =>
      (await import("/upload.js")).uploadImage(...where, input.files[0], { preset: "thumbnail" });
    return page.locator("input").evaluate(example, [service.base_url, user.id, user.token]);
  }

  const job = await upload(landscape(1500, 1000));
  assert.deepEqual([job.status, job.width, job.original_size > 4 * 2 ** 20], ["done", 150, true]);
  await assert.rejects(upload(Buffer.from("Dear diary")), /text\/plain, which is not a JPEG/);
  await page.route(/X-Amz-Signature/, (route) => route.abort());
  await assert.rejects(upload(photo), /could not be sent/);
  assert.equal(await service.used(user.id), job.compressed_size);
});

test("the API manual's webhook receiver takes a signed event and no other", async (t) => {
  symlinkSync(join(repository, "node_modules"), join(service.home, "node_modules"));
  writeFileSync(join(service.home, "receiver.mjs"), examples("docs/api.md", "js", /standardwebhooks/));
  const { receiver } = await import(join(service.home, "receiver.mjs"));
  // The receiver needs the secret before it can listen and have a URL. So the webhook is first set to a placeholder
  // URL, which creates the secret. Changing the URL afterwards keeps it.
  const { secret } = await service.call("PUT", "/project/webhook", { url: service.base_url });
  const server = receiver(secret, (id, event) => server.emit("event", event));
  t.after(() => service.call("DELETE", "/project/webhook").then(() => server.close()));
  const url = await listen(server);
  await service.call("PUT", "/project/webhook", { url });

  assert.equal((await fetch(url, { method: "POST", body: "{}" })).status, 400);
  const arrival = once(server, "event");
  await shell(examples("docs/cli.md", "sh", /imgpress upload/));
  const [{ type, data }] = await arrival;
  assert.deepEqual([type, data.original_size, data.quality_score > 0], ["job.done", photo.length, true]);
});

test("the command line manual's compress and admin lines work", async () => {
  const output = await shell(examples("docs/cli.md", "sh", /imgpress (compress|admin)/));
  assert.match(output, /"format":"avif".*"ipk_.*"ipi_.*"ok": true/s);
});
