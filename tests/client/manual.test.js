// Runs the examples in the README and the manual as they are written.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";

import { launchChromium, pick } from "./support/browser.js";
import { runLayoutRecipes } from "./support/layouts.js";
import { installPackage, serveApp } from "./support/package.js";
import { landscape } from "./support/pictures.js";
import { imgpress, listen, repository, run, startService } from "./support/service.js";

const photo = landscape(160, 100);
let service, app;

before(async () => {
  service = await startService();
  app = await installPackage(service);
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

/** Runs `code` as a module of an app that has installed the package. */
function importInApp(code) {
  const path = join(app.folder, `${randomUUID()}.js`);
  writeFileSync(path, code);
  return import(path);
}

async function openPage(t, code, body) {
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(await serveApp(t, app.folder, code, body));
  return page;
}

function shell(script, settings) {
  const strictly = 'set -euo pipefail; curl() { command curl --fail-with-body "$@"; }\n';
  const env = { PATH: `${dirname(imgpress)}:${process.env.PATH}`, XDG_CACHE_HOME: service.home, DATABASE_URL: "" };
  return run("bash", ["-c", strictly + script], { cwd: service.home, env: { ...env, ...settings } });
}

test("the README's curl lines take a photo to done", async () => {
  assert.match(await shell(examples("README.md", "sh", /\bcurl /)), /"status": ?"done"/);
});

test("the API manual's shell lines do what it says", async () => {
  assert.match(await shell(examples("docs/api.md", "sh", /./)), /"status":"done".*"small":{"format":"webp"/);
  assert.equal(readFileSync(join(service.home, "small.webp")).toString("latin1", 8, 12), "WEBP");
  const { id, plan } = await service.call("GET", "/project/users/ext/customer-42");
  assert.deepEqual([plan, (await service.files(id)).map((file) => file.tags)], ["free", [[]]]);
});

test("the recipes do what they say", async (t) => {
  // They block the photo, which the other tests upload too.
  const service = await startService();
  t.after(() => service.stop());
  writeFileSync(join(service.home, "photo.jpg"), photo);
  writeFileSync(join(app.folder, "recipes.js"), examples("docs/recipes.md", "js", /^(?![^]*export )/));
  const printed = await run("node", [join(app.folder, "recipes.js")], { cwd: service.home });
  assert.equal(printed.match(/^96 96 \S*\/public\//gm).length, 2);
  assert.match(printed, /It expires: null.*To review: \S+ \S*\/render\/private\/.*Blocked: This photo/s);
  await assert.rejects(service.call("GET", "/project/users/ext/seller-7"), /not_found/);
});

test("the recipes for layouts give pictures of the sizes that they name", async (t) => {
  const page = await openPage(t, "");
  const { recipes } = await runLayoutRecipes(service, app, page);
  const sizes = await page.evaluate(async (urls) => {
    const load = async (url) => createImageBitmap(await (await fetch(url)).blob());
    return (await Promise.all(urls.map(load))).map(({ width, height }) => `${width}x${height}`).join(" ");
  }, Object.values(recipes).flat());
  assert.equal(sizes, "200x200 200x200 400x200 1200x630 1200x630 200x300 300x300 300x300 200x300 200x300");
});

test("the responsive picture gives each screen its own size, in the browser's best format", async (t) => {
  const user = await service.newUser();
  const wide = service.folder({ "wide.png": landscape(1400, 700) });
  await run(imgpress, ["upload", wide, "--url", service.base_url, "--token", user.token, "--user", user.id]);
  const [file] = await service.files(user.id);
  const [browser, url] = [
    await launchChromium(),
    await serveApp(t, app.folder, examples("docs/render.md", "js", /imageProps/)),
  ];
  t.after(() => browser.close());

  for (const [screen, deviceScaleFactor, width] of [
    [320, 1, 320],
    [1000, 1, 640],
    [1000, 2, 1280],
  ]) {
    const page = await browser.newPage({ viewport: { width: screen, height: 600 }, deviceScaleFactor });
    await page.goto(url);
    const response = page.waitForResponse(/\/render\//);
    const shown = await page.evaluate(async (file) => {
      const image = document.body.appendChild((await import("/app.js")).picture(file, "A landscape"));
      await image.decode();
      const bytes = await (await fetch(image.currentSrc)).blob();
      return (await createImageBitmap(bytes)).width;
    }, file);
    assert.deepEqual([shown, (await response).headers()["content-type"]], [width, "image/avif"]);
  }
});

for (const name of ["README.md", "docs/element.md"]) {
  test(`the tag in ${name} takes a photo to done`, async (t) => {
    const { id } = await service.call("PUT", "/project/users/ext/customer-42", {});
    const { token } = await service.call("POST", `/project/users/${id}/tokens`, {});
    const given = `const [baseUrl, token] = ${JSON.stringify([service.base_url, token])};`;
    const page = await openPage(t, given + examples(name, "js", /./), examples(name, "html", /./));
    await page.evaluate(() => import("/app.js"));
    await pick(page, service.folder({ "a.png": photo }));
    await page.getByText("1 of 1 added.").waitFor();
    const [fileId] = await page.locator("imgpress-upload").evaluate((field) => field.value);
    assert.equal((await service.call("GET", `/project/files/${fileId}`)).width, 160);
  });
}

test("the package's manual, and the React Native recipe in Node, upload", async () => {
  const given = `const [baseUrl, apiKey] = ${JSON.stringify([service.base_url, service.api_key])};`;
  const code = examples("docs/javascript.md", "js", /./) + examples("docs/recipes.md", "js", /uploadAsset/);
  const { tokenFor, addPhoto, uploadAsset } = await importInApp(given + code);
  const user = { externalId: "reader" };
  const client = new app.exports.Imgpress({ baseUrl: service.base_url, token: () => tokenFor("reader"), user });
  const [bar, { signal }] = [{}, new AbortController()];

  assert.deepEqual([await addPhoto(client, photo, bar, signal), bar.value], ["Saved as 160 × 100.", 1]);
  assert.match(await addPhoto(client, Buffer.from("Dear diary"), bar, signal), /which is not a JPEG/);
  assert.equal(await addPhoto(client, photo, bar, AbortSignal.abort()), "Cancelled.");
  const job = await uploadAsset(client, { uri: `data:image/png;base64,${photo.toString("base64")}`, fileName: null });
  assert.equal(job.width, 160);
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

test("the guide to moving in takes a bucket's picture to a new URL in a table, and exports it", async () => {
  const servers = JSON.parse(readFileSync(join(service.home, ".imgpress/servers.json"), "utf8"));
  const settings = { ...servers, IMGPRESS_URL: service.base_url, IMGPRESS_TOKEN: service.api_key };
  const listing = {
    Contents: [
      { Key: "users/42/", Size: 0 },
      { Key: "users/42/beach.jpg", Size: photo.length },
    ],
  };
  writeFileSync(join(service.home, "listing.json"), JSON.stringify(listing));
  const fillBucket = `
    s3() { curl -sS --aws-sigv4 "aws:amz:$AWS_REGION:s3" -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \\
      -H "x-amz-content-sha256: UNSIGNED-PAYLOAD" "$@"; }
    s3 -X PUT "$AWS_ENDPOINT_URL_S3/old-pictures"
    s3 -T photo.jpg "$AWS_ENDPOINT_URL_S3/old-pictures/users/42/beach.jpg"
  `;
  await shell(fillBucket + examples("docs/moving.md", "sh", /./), { ...settings, AWS_EC2_METADATA_DISABLED: "true" });

  const table =
    "CREATE TEMP TABLE photos AS SELECT 'users/42/beach.jpg' old_key, NULL::uuid file_id, '' url, '' render_url;\n";
  writeFileSync(
    join(service.home, "rewrite.sql"),
    `${table}${examples("docs/moving.md", "sql", /./)}SELECT url FROM photos;`,
  );
  const url = await shell('psql -qAt -v ON_ERROR_STOP=1 -f rewrite.sql "$DATABASE_URL"', settings);
  assert.equal((await fetch(url.trim())).headers.get("content-type"), "image/webp");
  assert.ok(readFileSync(join(service.home, "one-user/manifest.csv"), "utf8").includes(url.trim()));

  writeFileSync(join(service.home, "-a;=b.jpg"), photo);
  writeFileSync(join(service.home, "dashed.csv"), "source,user\n-a;=b.jpg,42\n");
  writeFileSync(
    join(service.home, "rewrite.sql"),
    `${table}${examples("docs/moving.md", "sql", /./)}SELECT source FROM map;`,
  );
  const script =
    'imgpress import dashed.csv --out dashed-map.csv; cp dashed-map.csv map.csv; psql -qAt -f rewrite.sql "$DATABASE_URL"';
  assert.equal(await shell(script, settings), "-a;=b.jpg\n");
});

test("the command line manual's compress and admin lines work", async () => {
  const output = await shell(examples("docs/cli.md", "sh", /imgpress (compress|admin)/));
  assert.match(output, /"format":"avif".*"ipk_.*"ipi_.*"ok": true/s);
});
