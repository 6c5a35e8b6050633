import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { after, afterEach, before, beforeEach, test } from "node:test";

import { assertAccessible, choose, drag, launchChromium, pick, rowsAfter } from "./support/browser.js";
import { landscape } from "./support/pictures.js";
import { eventually, run, start, startService } from "./support/service.js";

const small = landscape(480, 320);
const large = landscape(2450, 1640, 1);
let service, browser, page, faults;

before(async () => {
  service = await startService();
  browser = await launchChromium();
});
after(() => Promise.all([browser?.close(), service.stop()]));

beforeEach(async () => {
  await service.call("PATCH", `/project/users/${service.user_id}`, { plan: "default" });
  for (const file of await service.files(service.user_id)) await service.call("DELETE", `/project/files/${file.id}`);
  page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().includes("//127.0.0.1:") || faults.push(request.url()));
  await page.goto(service.base_url);
  await shown("#used", /^0 B$/);
});
afterEach(async () => {
  await page.close();
  assert.deepEqual(faults, []);
});

const upload = (files) => choose(page, service.folder(files));
const shown = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const button = (name) => page.getByRole("button", { name, exact: true });

/** Starts a job that takes seconds, and returns once it is processing. */
async function startSlowJob() {
  await page.getByLabel("Format").selectOption("AVIF");
  await pick(page, service.folder({ "slow.png": large }));
  await page.locator("[part~=processing]").waitFor();
  await eventually(async () => assert.equal((await service.files(service.user_id))[0].status, "processing"));
}

/** Returns a function that lets requests through again. */
async function loseTheServer(handle = (route) => route.abort()) {
  await page.route(/\/project\//, handle);
  return () => page.unrouteAll({ behavior: "ignoreErrors" });
}

async function setOption(name, value) {
  await page.locator("details").evaluate((details) => (details.open = true));
  await page.locator(`#options [name=${name}]`).fill(value);
}

async function copiedCommand(row) {
  await row.getByRole("button", { name: "Copy as curl" }).click();
  await row.getByText("Copied").waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

const many = (count, extension, bytes) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${index}.${extension}`, bytes]));

async function isInView(locator) {
  const { y, height } = await locator.boundingBox();
  return y >= 0 && y + height <= page.viewportSize().height;
}

test("a small and a 12 MB picture are done, with their savings, and the quota fills and falls", async () => {
  assert.ok(large.length > 12e6);
  await page.evaluate(() => {
    window.seen = [];
    const note = (changes) => window.seen.push(...changes.map((change) => change.addedNodes[0]?.textContent));
    for (const root of [document.body, document.querySelector("imgpress-upload").shadowRoot]) {
      new MutationObserver(note).observe(root, { childList: true, subtree: true });
    }
  });
  const [direct, form] = await upload({ "small.png": small, "large.png": large });

  assert.match(await form.innerText(), /461 kB → [\d.]+ kB, 9[\d.]+% smaller\s+done/);
  assert.match(await direct.innerText(), /12.1 MB → [\d.]+ kB, 9[\d.]+% smaller · direct upload\s+done/);
  const seen = await page.evaluate(() => window.seen);
  for (const state of ["Sending", "Processing", "Added"]) assert.ok(seen.includes(state), state);
  assert.ok(seen.some((reading) => /^12\.\d MB$/.test(reading)));
  await shown("#used", / kB$/);

  await direct.getByRole("button", { name: "Compare" }).click();
  await page.waitForFunction(() =>
    ["before", "after"].every((id) => document.getElementById(id).naturalWidth === 2450),
  );
  await assertAccessible(page);
});

test("a full quota is refused in view, with the sizes, however the page is scrolled", async () => {
  await page.setViewportSize({ width: 1000, height: 400 });
  await page.getByLabel("Limit").selectOption("5 MB");
  await shown("#limit", "of 5 MB");
  await page.route(/\/uploads$/, async (route) => {
    await page.evaluate(() => scrollTo(0, 0));
    await route.continue();
  });
  const [row] = await upload({ "large.png": large });

  const sentence = /^The file does not fit.* The file is 12.1 MB, and 0 B of 5 MB is in use.$/;
  assert.match(await row.locator(".error").innerText(), sentence);
  assert.match(await page.locator("#notice p").innerText(), sentence);
  for (const top of [0, 9999]) {
    await page.evaluate((top) => scrollTo(0, top), top);
    assert.ok(await isInView(page.locator("#notice")));
  }
  assert.equal(await service.used(service.user_id), 0);
});

test("a wrong value gets one message beside its field, leaves the keyboard alone, and can be retried", async () => {
  await setOption("width", "0");
  await page.getByText("More options").click();
  await page.getByLabel("Quality").focus();
  await pick(page, service.folder(many(20, "png", landscape(30, 20))));
  await shown("[part=summary]", "0 of 20 added. 20 failed.");

  const message = page.locator("label:has([name=width][aria-invalid]) + [role=alert]");
  assert.equal(await message.innerText(), "width must be a whole number of pixels from 1 to 10000.");
  assert.ok((await isInView(message)) && !(await page.locator("body").innerText()).includes("`"));
  assert.equal(await page.locator(".error:visible, [part=error]").count(), 2);
  assert.equal(await page.evaluate(() => document.activeElement.name), "quality");
  await setOption("width", "10");
  assert.ok(await page.locator("#field-error").isHidden());
  await button("Try again").click();
  await shown("[part=summary]", /^20 of 20 added.$/);
  assert.deepEqual(
    (await service.files(service.user_id)).map((file) => file.width),
    Array(20).fill(10),
  );
});

test("dragging a picture of the page, even onto the field, uploads nothing", async () => {
  await upload({ "a.png": small });
  const tile = page.locator("header img");
  await eventually(async () => assert.ok(await tile.evaluate((image) => image.naturalWidth)));
  await page.setViewportSize({ width: 1280, height: 1800 });
  await page.evaluate(() => addEventListener("dragend", () => (window.drags = (window.drags ?? 0) + 1)));
  await drag(tile, 24, 0);
  await tile.dragTo(page.locator("[part=chooser]"));
  // The test's drags carry no file, as a real one of a picture does.
  await tile.evaluate((image) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["picture"], "a.webp"));
    const targets = { dragstart: image, drop: document.querySelector("imgpress-upload"), dragend: image };
    for (const [type, on] of Object.entries(targets))
      on.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true }));
  });
  assert.deepEqual([await page.evaluate(() => window.drags), await page.locator("[part~=photo]").count()], [3, 1]);
});

test("a cancel that has not got through says so, and is carried out when the server is back", async () => {
  await startSlowJob();
  const restore = await loseTheServer();
  await button("Remove slow.png").click();
  await shown("[part=error]", "The cancellation has not got through yet.");
  assert.equal(await page.locator("[part=status]").innerText(), "Not removed yet");
  assert.equal((await service.files(service.user_id)).length, 1);
  await restore();
  await page.locator("[part~=photo]").waitFor({ state: "detached" });
  assert.deepEqual([await service.files(service.user_id), await service.used(service.user_id)], [[], 0]);
});

for (const [state, handle] of [
  ["is down", undefined],
  ["hangs", () => {}],
]) {
  test(`while the server ${state}, an action gets a message and the saved limit is shown`, async () => {
    await page.getByLabel("Limit").selectOption("20 MB");
    await shown("#limit", "of 20 MB");
    const restore = await loseTheServer(handle);
    await page.getByLabel("Limit").selectOption("5 MB");
    await shown("#notice", "The server did not answer.");
    await page.waitForFunction(() => document.getElementById("plan").value === "demo-20mb");
    await restore();
  });
}

test("when 9 of 20 files fail, it gives the count and each cause, and says which still take room", async () => {
  const files = {
    ...many(11, "png", landscape(30, 20)),
    ...many(5, "jpg", small.subarray(0, 40)),
    ...many(4, "txt", "a"),
  };
  await upload(files);
  assert.equal(await page.locator("[part=summary]").innerText(), "11 of 20 added. 9 failed.");
  assert.match(await page.locator("#totals").innerText(), /^11 done: .* · 9 failed$/);
  const damaged = "0.jpg, 1.jpg, 2.jpg, 3.jpg, 4.jpg";
  assert.deepEqual(await page.locator("[part=error]").allInnerTexts(), [
    `The file is damaged, or in a form that cannot be read. Choose another copy.\n${damaged}`,
    "This kind of file cannot be used. Choose a photo, such as a JPEG.\n0.txt, 1.txt, 2.txt, 3.txt",
    `These still take up storage until you remove them.\n${damaged}`,
  ]);
  await button("Remove these").click();
  await eventually(async () => assert.equal((await service.files(service.user_id)).length, 11));
});

test("it says what really happened to a format, a render that timed out, and a file that grew", async () => {
  await page.getByLabel("Format").selectOption("JPEG");
  await upload({ "a.png": small });
  const jpeg = Buffer.from(await (await fetch((await service.files(service.user_id))[0].url)).arrayBuffer());
  const colourOfSaving = () => page.locator("#compared-saving").evaluate((text) => getComputedStyle(text).color);
  const green = await colourOfSaving();

  await page.getByLabel("Format").selectOption("WebP");
  await page.getByLabel("Quality").fill("keep");
  await upload({ "b.jpg": jpeg });
  assert.match(await page.locator("#compared-facts").innerText(), /^webp/);

  await page.getByLabel("Format").selectOption("PNG");
  await upload({ "c.jpg": jpeg });
  assert.match(await page.locator("#compared-saving").innerText(), /% larger$/);
  assert.notEqual(await colourOfSaving(), green);

  const [{ url }] = await service.files(service.user_id);
  await page.route(/\/render\/.*w=320/, (route) => route.fulfill({ status: 302, headers: { location: url } }));
  await button("Sizes").first().click();
  await shown("#sizes li:nth-child(2)", /^It was too slow or too large to render/);
});

test("the last of two quick changes of the limit holds", async () => {
  let patches = 0;
  await page.route(/\/users\/[^/]+$/, async (route) => {
    if (route.request().method() === "PATCH" && ++patches === 1) await page.waitForTimeout(500);
    await route.continue();
  });
  const slow = page.waitForResponse((response) => response.request().postData()?.includes("demo-5mb"));
  await page.getByLabel("Limit").selectOption("5 MB");
  await page.getByLabel("Limit").selectOption("50 MB");
  await slow;
  await shown("#limit", "of 50 MB");
  const { plan } = await service.call("GET", `/project/users/${service.user_id}`);
  assert.deepEqual([plan, await page.getByLabel("Limit").inputValue()], ["demo-50mb", "demo-50mb"]);
});

test("a row ends done though a request is dropped, and the server restarts while it is processing", async () => {
  await page.route(/\/jobs\//, (route) => route.abort(), { times: 1 });
  await startSlowJob();
  const [row] = await rowsAfter(page, 1, () => service.restart());
  assert.equal(await row.locator(".status").innerText(), "done");
  assert.equal((await service.call("GET", "/project/jobs")).items[0].attempts, 2);
});

test("a reload warns while a file is unsent, and a cancelled upload is not charged", async () => {
  await page.route(/X-Amz-Signature/, () => {});
  await page.getByText("Thumbnail").click();
  await pick(page, service.folder({ "a.png": large }));
  await page.waitForRequest(/X-Amz-Signature/);
  page.removeAllListeners("dialog");
  const warning = page.waitForEvent("dialog");
  page.evaluate(() => location.reload()).catch(() => {});
  assert.equal((await warning).type(), "beforeunload");
  await (await warning).dismiss();

  await button("Remove a.png").click();
  await page.locator("[part~=photo]").waitFor({ state: "detached" });
  assert.equal(await service.used(service.user_id), 0);
  page.on("dialog", (dialog) => faults.push(dialog.type()) && dialog.accept());
  await page.reload();
});

test("a crop can be rotated, resized and moved, and its result is shown", async () => {
  await upload({ "a.png": small });
  await button("Crop a.png").click();
  await button("Rotate").click();
  const { width, height } = await page.locator("[part=frame]").boundingBox();
  await drag(page.locator("[part=handle]").last(), -width / 2, -height / 2);
  await drag(page.locator("[part=frame]"), width, 0);
  await button("Save").click();
  await shown("#compared-facts", /1(59|60|61) × 2(39|40|41)/);
  assert.ok(await isInView(page.locator("[part=preview]")));
  await eventually(async () =>
    assert.ok(await page.locator("[part=preview] img").evaluate((it) => it.naturalWidth < 162)),
  );
  assert.match(
    await copiedCommand(page.locator("#results li")),
    /'crop=0,0,2\d\d,1\d\d'[^]*'rotate=90'|'rotate=90'[^]*'crop=0,0,2/,
  );
  assert.equal((await service.files(service.user_id)).length, 1);
});

test("the copied <img> shows the whole picture, sharp, on a wide screen and on a phone", async () => {
  await upload({ "a.png": large });
  await button("Sizes").click();
  await assertAccessible(page);
  await button("Copy the HTML").click();
  await button("Copied").waitFor();
  for (const screen of [3264, 360]) {
    const other = await browser.newPage({ viewport: { width: screen, height: 600 }, deviceScaleFactor: 2 });
    await other.goto(`${service.base_url}/health`);
    await other.setContent(await page.evaluate(() => navigator.clipboard.readText()));
    const [box, pixels] = await other.locator("img").evaluate(async (image) => {
      const bitmap = await createImageBitmap(await (await fetch(image.currentSrc)).blob());
      return [image.getBoundingClientRect().toJSON(), bitmap.width];
    });
    await other.close();
    assert.ok(box.right <= screen && pixels >= 2 * box.width, `${pixels} pixels over ${box.width}`);
    assert.equal((box.width / box.height).toFixed(1), "1.5");
  }
});

test("the sizes of a picture show their bytes", async () => {
  await upload({ "a.png": small });
  await button("Sizes").click();
  await page.locator("#sizes li", { hasText: "avif" }).nth(2).waitFor();
  const items = await page.locator("#sizes li").allInnerTexts();
  assert.deepEqual(
    items.map((item) => item.match(/^[\d.]+ k?B\s+(\d+) ×/)[1]),
    ["160", "320", "480"],
  );
  const url = `${(await service.files(service.user_id))[0].render_url}&w=160`;
  const bytes = (await (await fetch(url, { headers: { accept: "image/avif" } })).blob()).size;
  const shownBytes = parseFloat(items[0]) * (items[0].includes("kB") ? 1000 : 1);
  assert.equal(shownBytes, Number(bytes.toPrecision(3)));
});

test("the sizes can be cropped, padded, enlarged and downloaded", async () => {
  await upload({ "a.png": small });
  await button("Sizes").click();
  const panel = page.locator("#sizes");
  async function largestAfter(label, choice, size) {
    await panel.getByLabel(label).selectOption(choice);
    await panel.locator("li:last-child", { hasText: size }).waitFor();
  }
  await largestAfter("Shape", "Square", "320 × 320");
  await largestAfter("Fit", "Crop to faces", "320 × 320");
  assert.match(await page.locator("#markup").innerText(), /w=320&amp;h=320&amp;fit=cover&amp;focus=auto/);
  await largestAfter("Shape", "Banner, 3:1", "480 × 160");
  await largestAfter("If it is small", "Enlarge it", "1280 × 427");
  await panel.locator("[name=blur]").selectOption("Strong");
  await largestAfter("If it is small", "Leave it", "480 × 160");
  await largestAfter("Fit", "Pad with a blur", "960 × 320");

  const download = page.waitForEvent("download");
  await panel.getByRole("link", { name: "Download" }).first().click();
  assert.equal((await download).suggestedFilename(), "a.avif");
  await panel.getByRole("button", { name: "Close" }).click();
});

test("a job that fails shows its error, and the others go on", async () => {
  const [cut, whole] = await upload({ "cut.png": small.subarray(0, 40), "whole.png": small });
  const [{ error }] = (await service.call("GET", "/project/jobs?status=failed")).items;
  assert.equal(await cut.locator(".error").innerText(), error);
  assert.equal(await whole.locator(".status").innerText(), "done");
});

test("file names stay text", async () => {
  const name = "<img src=x onerror=alert(1)>.png";
  await upload({ [name]: small });
  assert.deepEqual(await page.locator(".name, [part=name]").allTextContents(), [name, name, name]);
  assert.equal(await page.locator("[onerror]").count(), 0);
});

test("options reach the job, quality=auto among them", async () => {
  await page.getByText("Thumbnail").click();
  await page.getByLabel("Format").selectOption("JPEG");
  await page.getByLabel("Quality").fill(" Auto");
  await upload({ "hills.png": small });
  assert.match(
    await page.locator("#compared-facts").innerText(),
    /^jpeg · 150 × 100 · auto chose quality \d+, scoring/,
  );
});

test("the keyboard alone uploads and moves the slider", async () => {
  async function tabTo(selector) {
    for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
      assert.ok(presses < 20, `Tab never reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
  }
  const chooser = page.waitForEvent("filechooser");
  await tabTo("[part=chooser]");
  await page.keyboard.press("Space");
  await rowsAfter(page, 1, async () => (await chooser).setFiles({ name: "a.png", mimeType: "", buffer: small }));

  await tabTo("#split");
  await page.keyboard.press("Home");
  assert.match(await page.locator("#before").evaluate((before) => getComputedStyle(before).clipPath), /100%/);
});

test("the copied commands repeat both kinds of upload, whatever the names hold and though the page's token has ended", async () => {
  const files = { "it's; $(false), a.png": small, "-big [1] {a,b} 'x'.png": landscape(1500, 1000) };
  await page.getByText("Thumbnail").click();
  await page.getByText("More options").click();
  await page.getByRole("textbox", { name: "Tags" }).fill("@it's;`x`");
  const rows = await upload(files);
  for (const row of rows) {
    await service.call("DELETE", `/project/users/${service.user_id}/tokens`);
    const command = await copiedCommand(row);
    const { job_id } = JSON.parse(await run("sh", ["-c", command], { cwd: service.folder(files) }));
    const job = await service.call("GET", `/project/jobs/${job_id}?wait=20`);
    const file = await service.call("GET", `/project/files/${job.file_id}`);
    assert.deepEqual(
      [job.width, file.filename, file.tags],
      [150, await row.locator(".name").innerText(), ["@it's;`x`"]],
    );
  }
});

test("the copied commands print the API's sentence when a large file is refused", async () => {
  await page.getByLabel("Limit").selectOption("5 MB");
  await shown("#limit", "of 5 MB");
  const [row] = await upload({ "large.png": large });
  const cwd = service.folder({ "large.png": large });
  const { status, stdout } = await start("sh", ["-c", await copiedCommand(row)], { cwd }).ended;
  assert.deepEqual([status, JSON.parse(stdout).code], [1, "quota_exceeded"]);
});

test("the page signs in again when its token ends", async () => {
  await service.call("DELETE", `/project/users/${service.user_id}/tokens`);
  const [row] = await upload({ "late.png": small });
  assert.equal(await row.locator(".status").innerText(), "done");
});

test("a result opens in the console, signed in, and a phone never scrolls sideways", async () => {
  await page.setViewportSize({ width: 320, height: 640 });
  const name = `${"long".repeat(30)}.png`;
  await upload({ [name]: small });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
  const [tab] = await Promise.all([
    page.waitForEvent("popup"),
    page.getByRole("link", { name: "In the console" }).click(),
  ]);
  await tab.getByRole("heading", { name }).waitFor();
});

test("credentials go only to a loopback host and to the page's own origin", async () => {
  const { port } = new URL(service.base_url);
  const cases = [
    [{}, true],
    [{ host: `localhost:${port}`, origin: `http://localhost:${port}`, "sec-fetch-site": "same-origin" }, true],
    [{ host: `[::1]:${port}` }, true],
    [{ host: `example.com:${port}` }, false],
    [{ host: `127.0.0.1.example.com:${port}` }, false],
    [{ origin: "https://example.com" }, false],
    [{ origin: "http://127.0.0.1:1" }, false],
    [{ origin: "null" }, false],
    [{ "sec-fetch-site": "same-site" }, false],
  ];
  for (const [headers, given] of cases) {
    const [response] = await once(get(`${service.base_url}/demo/credentials`, { headers }), "response");
    const outcome = [response.statusCode, (await text(response)).includes(service.api_key)];
    assert.deepEqual(outcome, [given ? 200 : 403, given], JSON.stringify(headers));
  }
});
