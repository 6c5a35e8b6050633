// `shrink`, judged by what the service makes of the same upload without it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { launchBrowser } from "./support/browser.js";
import { exif, segment, withSecondPicture, withSegments } from "./support/jpeg.js";
import { installPackage, serveApp } from "./support/package.js";
import { differenceBetween, landscape, seeded } from "./support/pictures.js";
import { imgpress, repository, run, startService } from "./support/service.js";

let service, app, browser, page, user, client, photo, stopServing;

before(async () => {
  [service, browser] = await Promise.all([startService(), launchBrowser()]);
  [app, user, page] = await Promise.all([installPackage(service), service.newUser(), browser.newPage()]);
  client = new app.exports.Imgpress({ baseUrl: service.base_url, token: user.token, user: user.id });
  await page.goto(await serveApp({ after: (stop) => (stopServing = stop) }, app.folder, 'export * from "imgpress";'));
  photo = await asJpeg(landscape(1500, 1000));
});
after(() => Promise.all([stopServing?.(), browser?.close(), service.stop()]));

async function asJpeg(png) {
  const cwd = service.folder({ "a.png": png });
  await run(imgpress, "compress a.png -o a.jpg --quality 99".split(" "), { cwd });
  return readFileSync(join(cwd, "a.jpg"));
}

async function uploadShrunk(bytes, options, token = user.token) {
  // Firefox's driver would keep an earlier file of the same name and size.
  await page.locator("input").evaluate((input) => (input.value = ""));
  await page.locator("input").setInputFiles(join(service.folder({ "a.jpg": bytes }), "a.jpg"));
  const inPage = async (input, [settings, options]) => {
    const { Imgpress } = await import("/app.js");
    return new Imgpress(settings).upload(input.files[0], { ...options, shrink: true }).catch(({ code }) => code);
  };
  return page.locator("input").evaluate(inPage, [{ baseUrl: service.base_url, token, user: user.id }, options]);
}

/** Returns the job of the shrunk upload. */
async function assertSameResult(bytes, options, token) {
  const [shrunk, whole] = await Promise.all([uploadShrunk(bytes, options, token), client.upload(bytes, options)]);
  const why = JSON.stringify(options);
  assert.ok(shrunk.original_size < bytes.length * 0.75, `${why} sent ${shrunk.original_size} of ${bytes.length}`);
  for (const name of [undefined, ...Object.keys(whole.variants)]) {
    const [a, b] = [shrunk, whole].map((job) => (name ? job.variants[name] : job));
    assert.ok(Math.abs(a.width - b.width) <= 1 && Math.abs(a.height - b.height) <= 1, why);
    const difference = await differenceBetween(page, a.url, b.url);
    assert.ok(difference < 2, `${why} differs by ${difference}`);
  }
  assert.equal(shrunk.taken_at, whole.taken_at);
  return shrunk;
}

test("any orientation, crop, rotation and fit give the picture that the original would", async () => {
  const random = seeded(7);
  const within = (least, most) => Math.round(least + random() * (most - least));
  for (let orientation = 1; orientation <= 8; orientation++) {
    const crop = { x: within(-50, 300), y: within(-50, 300), width: within(400, 1100), height: within(400, 1100) };
    const options = {
      ...{ crop, rotate: within(0, 3) * 90 || undefined, quality: 90 },
      ...{ width: within(100, 700), height: within(100, 700), fit: ["inside", "cover", "pad"][orientation % 3] },
    };
    await assertSameResult(withSegments(photo, exif({ orientation, isLittleEndian: orientation % 2 })), options);
  }
});

test("the capture time, the copyright notice, the colours and the name are kept", async () => {
  const tagged = withSegments(photo, exif({ takenAt: "2026:01:15 09:30:00", copyright: "Hill Co", isAdobeRgb: true }));
  const job = await assertSameResult(tagged, { preset: "medium", keep_copyright: true });
  assert.deepEqual([job.width, job.height, job.taken_at], [800, 533, "2026-01-15T09:30:00"]);
  assert.match(await (await fetch(job.url)).text(), /Hill Co/);
  assert.equal((await client.files.get(job.file_id)).filename, "a.jpg");
  const inSrgb = await client.upload(photo, { preset: "medium" });
  assert.ok((await differenceBetween(page, job.url, inSrgb.url)) > 3);

  const other = readFileSync(join(repository, "shared/imaging/tests/fixtures/colour/display-p3.jpg"));
  const start = other.indexOf("ICC_PROFILE");
  const profile = segment(0xe2, other.subarray(start, start - 2 + other.readUInt16BE(start - 2)));
  const converted = await assertSameResult(withSegments(photo, profile), { preset: "medium" });
  assert.ok((await differenceBetween(page, converted.url, inSrgb.url)) > 3);
});

test("a limited token shrinks to the largest output of its preset, and not once that keeps the source", async () => {
  const listing = { width: 200, variants: { big: { preset: "medium" } } };
  await service.call("PUT", "/project/presets/listing", listing);
  const { token } = await service.call("POST", `/project/users/${user.id}/tokens`, { presets: ["listing"] });
  assert.equal((await assertSameResult(photo, { preset: "listing" }, token)).variants.big.width, 800);
  await service.call("PUT", "/project/presets/listing", { ...listing, keep_source: true });
  assert.equal((await uploadShrunk(photo, { preset: "listing" }, token)).original_size, photo.length);
});

test("options count as the service reads them, and a photo with a gain map is shrunk", async () => {
  const bytes = withSecondPicture(photo, await asJpeg(landscape(60, 40)), 0);
  const options = { preset: " Thumbnail", Width: " 600", height: "900", variants: '{"v": {"width": 700}}' };
  assert.equal((await assertSameResult(bytes, options)).width, 600);
  assert.equal((await assertSameResult(photo, { preset: "medium", width: " " })).width, 800);
});

test("the original is sent whenever a smaller copy would change the result", async () => {
  await page.evaluate(() => document.body.append("A page of small print. ".repeat(800)));
  const screenshot = await asJpeg(await page.screenshot());
  const cases = [
    ["a kept source", photo, { keep_source: true }],
    ["quality=keep", photo, { quality: "keep" }],
    ["a PNG output", photo, { format: "png" }],
    ["a variant at full size", photo, { variants: { full: { quality: 1 } } }],
    ["a PNG", landscape(900, 600), {}],
    ["a screenshot", screenshot, {}],
    ["a stereo pair", withSecondPicture(photo, photo, 2), {}],
    ["a second picture of no class", withSecondPicture(photo, photo, 0), {}],
  ];
  for (const [why, bytes, options] of cases) {
    assert.ok(bytes.length > 200_000, why);
    assert.equal((await uploadShrunk(bytes, { width: 100, ...options })).original_size, bytes.length, why);
  }
  assert.equal((await client.upload(photo, { width: 100, shrink: true })).original_size, photo.length);
});

test("bad input gets the service's own error", async () => {
  const cut = photo.subarray(0, photo.length * 0.8);
  assert.equal(await uploadShrunk(cut, { width: 100 }), "undecodable");
  // The same, but with an end marker, and in the one scan that cameras write.
  const { url } = await client.upload(photo, { quality: "keep" });
  const baseline = await page.evaluate(async (url) => {
    const canvas = new OffscreenCanvas(1500, 1000);
    canvas.getContext("2d").drawImage(await createImageBitmap(await (await fetch(url)).blob()), 0, 0);
    return [...new Uint8Array(await (await canvas.convertToBlob({ type: "image/jpeg", quality: 0.98 })).arrayBuffer())];
  }, url);
  const closed = Buffer.from([...baseline.slice(0, baseline.length * 0.8), 0xff, 0xd9]);
  assert.ok(closed.length > 200_000);
  assert.equal(await uploadShrunk(closed, { width: 100 }), "undecodable");
  assert.equal(await uploadShrunk(photo, { crop: "2000,0,50,50" }), "invalid_crop");
  for (const options of [{ crop: "1,2,300" }, { crop: "0,0,,300" }, { width: 0 }, { preset: "unknown" }]) {
    assert.equal(await uploadShrunk(photo, options), "invalid_request", JSON.stringify(options));
  }
});

test("a browser that hides its pixels from the page sends the original", async () => {
  await page.evaluate(() => {
    OffscreenCanvasRenderingContext2D.prototype.getImageData = (x, y, width, height) => new ImageData(width, height);
  });
  assert.equal((await uploadShrunk(photo, { width: 100 })).original_size, photo.length);
  await page.reload();
});
