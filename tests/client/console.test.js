import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, afterEach, before, beforeEach, test } from "node:test";

import { assertAccessible, launchChromium } from "./support/browser.js";
import { multiply, newProject, signIn } from "./support/console.js";
import { differenceBetween, landscape } from "./support/pictures.js";
import { eventually, listen, startService } from "./support/service.js";

let service, browser, project, api, page, faults;

before(async () => ([service, browser] = await Promise.all([startService(), launchChromium()])));
after(() => Promise.all([browser?.close(), service?.stop()]));

beforeEach(async () => {
  project = await newProject(service);
  api = project.api;
  page = await (await browser.newContext()).newPage();
  faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => /\/\/127\.0\.0\.1:|^data:/.test(request.url()) || faults.push(request.url()));
  page.on("request", (request) => request.url().includes("ipk_") && faults.push(request.url()));
});
afterEach(async () => {
  await page.context().close();
  assert.deepEqual(faults, []);
});

const open = (view, key = project.key) => signIn(page, `${service.base_url}/console/${view}`, key);
const go = (view) => page.goto(`${service.base_url}/console/${view}`);
const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const link = (name) => page.getByRole("link", { name, exact: true });
const field = (label) => page.getByLabel(label, { exact: true });
const card = (name) => page.getByRole("region", { name, exact: true });
const shown = (text, within = page) => within.getByText(text).first().waitFor();
const confirm = (name) => button(name, page.getByRole("dialog")).click();
const regainFocus = () => page.evaluate(() => dispatchEvent(new Event("focus")));
const loaded = () =>
  page.waitForFunction(
    () =>
      document.querySelector("h1") && !document.querySelector("main > .loading, .card > .loading, ul:empty + .loading"),
  );
const tiles = (...names) =>
  eventually(async () => assert.deepEqual(await page.locator(".tile .name").allTextContents(), names));
const stateOf = async ({ id }) => (await api.files.find({ id: [id], state: "any" }).page()).items[0];

const pngUrl = (bytes) => `data:image/png;base64,${Buffer.from(bytes).toString("base64")}`;

/** What an element looks like once the pictures in it have loaded. */
async function pictureOf(locator) {
  await locator.evaluate((it) => Promise.all([it, ...it.querySelectorAll("image")].map((part) => part.decode?.())));
  return pngUrl(await locator.screenshot());
}

async function undo(report = "Undone.") {
  await button("Undo").click();
  await shown(report);
}

/** Presses a button, and the one of the same name in its question. */
async function agreeTo(name) {
  await button(name).click();
  await confirm(name);
}

async function select(...names) {
  for (const name of names) await field(`Select ${name}`).check();
}

async function block(reason) {
  await button("Block").click();
  await field("Reason").fill(reason);
  await confirm("Block");
}

async function find(text) {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
}

/** Axe finds nothing on a wide, light screen, nor on a narrow, dark one, which does not scroll sideways. */
async function assertUsable() {
  await loaded();
  await assertAccessible(page);
  await Promise.all([page.setViewportSize({ width: 375, height: 667 }), page.emulateMedia({ colorScheme: "dark" })]);
  await assertAccessible(page);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  await Promise.all([page.setViewportSize({ width: 1280, height: 720 }), page.emulateMedia({ colorScheme: "light" })]);
}

test("a pasted key leads to the view that the link names, and stays in its tab until it is signed out or revoked", async () => {
  const { id, api_key: key } = await project.newKey("support", "files:read");
  await go("trash?tag=a");
  for (const [wrong, sentence] of [
    [service.token, /not an API key/],
    [`${key}x`, /not valid|unknown/i],
  ]) {
    await field("API key").fill(wrong);
    await button("Sign in").click();
    await shown(sentence, page.getByRole("alert"));
  }
  await assertUsable();
  await open("trash?tag=a", ` "Authorization: Bearer ${key}", `);
  await page.reload();
  assert.equal(await field("Tag").inputValue(), "a");
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByLabel("API key").waitFor();
  await other.close();

  await button("Sign out").click();
  await field("API key").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  await open("", key);
  await page.waitForURL(/\/console\/pictures$/);
  await project.admin("key", "revoke", id);
  await regainFocus();
  await field("API key").waitFor();
});

test("a tab that is reopened later, or copied, is not signed in", async () => {
  await open("pictures");
  const [copy] = await Promise.all([page.waitForEvent("popup"), page.evaluate(() => void window.open(location.href))]);
  await copy.getByLabel("API key").waitFor();
  await copy.close();
  // As when a closed tab is reopened, the page ends and its tab's storage stays.
  await page.goto(`${service.base_url}/health`);
  await page.clock.setFixedTime(Date.now() + 60_000);
  await go("pictures");
  await field("API key").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("no other site can frame the page, and no script runs in it but its own", async (t) => {
  const site = createServer((_, response) => response.end(`<!doctype html><iframe src="${service.base_url}/console">`));
  t.after(() => site.close().closeAllConnections());
  await page.goto(await listen(site));
  assert.match(faults.pop(), /frame-ancestors 'none'/);
  await go("");
  const outcomes = await page.evaluate(() =>
    [() => (document.body.innerHTML = "<b>"), () => (document.createElement("script").src = "/health")].map((act) => {
      try {
        return act();
      } catch (error) {
        return error.name;
      }
    }),
  );
  assert.deepEqual(outcomes, ["TypeError", "TypeError"]);
  await eventually(() => assert.equal(faults.length, 2));
  faults = [];
});

test("the overview charts each day, and says whether the queue is keeping up", async () => {
  const good = await project.upload("a.png");
  await project.upload("cut.png", { image: landscape(9, 9).subarray(0, 40) });
  await project.sql(`INSERT INTO daily_usage VALUES ('${project.id}', current_date - 20, 1, 7, 2, 9000000, 2000000)`);
  await open("");
  await shown("Keeping up", card("Queue"));
  assert.deepEqual(await page.locator(".figure").allTextContents(), ["11", "7.11 MB", "3"]);
  const { x, y, width } = await card("Uploads").locator(".u-over").boundingBox();
  await page.mouse.move(x + (width * 9.5) / 30, y + 50);
  await shown(/: 9$/, card("Uploads"));
  const [bar, gap] = await card("Uploads")
    .locator("canvas")
    .evaluate(
      (canvas, [x, width]) => {
        const at = (day) => x - canvas.getBoundingClientRect().x + (width * (day + 0.5)) / 30;
        return [9, 10].map((day) => canvas.getContext("2d").getImageData(at(day), 140, 1, 1).data.join());
      },
      [x, width],
    );
  assert.deepEqual([bar, gap], ["10,110,92,255", "0,0,0,0"]);
  await page.getByText("The same as a table").click();
  assert.match(await page.getByRole("row").last().innerText(), /\t9\t7 MB\t2$/);
  await assertUsable();

  await project.sql(
    `UPDATE jobs SET state = 'delayed', result = NULL, due_at = now() + '1 hour', delayed_since = now(),
                     created_at = now() - interval '10 minutes' WHERE id = '${good.job_id}'`,
  );
  await regainFocus();
  await shown("Behind", card("Queue"));
  await shown("1, the oldest for 10 minutes");
  await card("Latest failures").getByRole("link").click();
  await page.getByRole("heading", { name: "cut.png" }).waitFor();
  await shown("undecodable", card("Job"));
});

test("the grid shows placeholders until its pictures come, and the stored file if a render fails", async () => {
  const file = await project.upload("a.png");
  const render = page.waitForRequest(/\/render\//);
  let held;
  await page.route(/\/render\//, (route) => (held = route));
  await open("pictures");
  await render;
  assert.match(await page.locator(".tile img").evaluate((image) => image.style.backgroundImage), /data:image\/bmp/);
  await assertUsable();
  await held.fulfill({ status: 429 });
  await page.waitForFunction(() => document.querySelector(".tile img").naturalWidth === 240);
  assert.equal(await page.locator(".tile img").evaluate(({ src }) => src.split("?")[0]), file.url.split("?")[0]);
});

test("filters narrow the grid, and are part of its URL", async () => {
  const owner = crypto.randomUUID();
  const first = await project.upload("a.png", { tags: ["sea"], folder: "trips", owner });
  await project.upload("b.png", { tags: ["sea"], visibility: "public", classifier: "ad" });
  await project.sql(`UPDATE files SET created_at = '2026-03-01 23:30Z' WHERE id = '${first.id}'`);
  await open("pictures");
  await tiles("b.png", "a.png");
  for (const [given, expected] of [
    [{ Tag: " sea ", Classifier: "ad" }, "b.png"],
    [{ Owner: ` ${owner} `, "Owner's folder": "trips" }, "a.png"],
    [{ Owner: "ann" }, "b.png"],
    [{ "Uploaded from": "2026-03-01", "Uploaded until": "2026-03-02" }, "a.png"],
  ]) {
    for (const [label, text] of Object.entries(given)) await field(label).fill(text);
    await button("Filter").click();
    await tiles(expected);
    await link("Clear").click();
    await tiles("b.png", "a.png");
  }
  await page.getByLabel("Visibility").selectOption("Public");
  await button("Filter").click();
  await page.waitForURL(/\?visibility=public$/);
  await page.reload();
  await tiles("b.png");
  await go("pictures?owner=nobody");
  await shown("No user has that id or external id.");
});

test("a picture is found in any state by whatever is pasted, and no signature reaches the address bar", async () => {
  const live = await project.upload("live.png", {
    external_id: "https://old.example.com/a.jpg?v=2",
    variants: { s: {} },
  });
  const trashed = await project.upload("trashed.png", { external_id: crypto.randomUUID(), visibility: "public" });
  await api.files.delete(trashed.id);
  for (const owner of ["ann", "bob"]) await project.upload(`${owner}.png`, { owner, external_id: "avatar" });
  await open("pictures");
  page.on("framenavigated", (frame) => /sig/i.test(frame.url()) && faults.push(frame.url()));
  for (const [text, file] of [
    [live.url, live],
    [`${live.render_url}&w=640`, live],
    [live.variants.s.url, live],
    [` "${live.id.toUpperCase()}", `, live],
    [`${service.base_url}/console/pictures/${live.id}`, live],
    [live.external_id, live],
    [`https://filter.example.com/?url=${encodeURIComponent(live.render_url)}&data=1`, live],
    [`"job_id": "${live.job_id}"`, live],
    [`See “${trashed.render_url}”!`, trashed],
    [`<${trashed.url}>.`, trashed],
    [trashed.id, trashed],
    [trashed.external_id, trashed],
  ]) {
    await find(text);
    await page.waitForURL(new RegExp(`/pictures/${file.id}$`));
    await page.goBack();
    await page.waitForURL(/\/pictures$/);
  }
  await find("avatar");
  await tiles("bob.png", "ann.png");
  await find("later");
  await shown("No file has that URL, id or external id.");
  await api.files.update(live.id, { external_id: "later" });
  await find("later");
  await page.waitForURL(new RegExp(live.id));
});

test("many are blocked, deleted and restored at once, and an undo spares what a colleague has changed", async () => {
  const files = [];
  for (const name of "abcd") files.push(await project.upload(name));
  const reasons = async () => (await Promise.all(files.map(stateOf))).map((file) => file.blocked?.reason ?? null);
  await open("pictures");
  await select("d");
  await field("Select b").click({ modifiers: ["Shift"] });
  await button("Block").click();
  await assertUsable();
  await page.keyboard.press("Escape");
  await block(" Spam ");
  await shown("Blocked 3 files.");
  await tiles("a");
  assert.deepEqual(await reasons(), [null, "Spam", "Spam", "Spam"]);
  await api.files.block(files[3].id, "A court's order");
  await undo("Lifted the block on 2 files. Skipped “d”, which had been changed elsewhere.");
  await api.files.unblock(files[3].id);
  await regainFocus();
  await tiles("d", "c", "b", "a");

  await button("Select these 4").click();
  await api.files.delete(files[0].id);
  await agreeTo("Delete");
  await shown("Deleted 3 files. Skipped “a”, which had been changed elsewhere.");
  await tiles();
  await undo("Restored 3 files.");
  await tiles("d", "c", "b");

  await link("Trash").click();
  await tiles("a");
  await select("a");
  await button("Restore").click();
  await shown("Restored “a”.");
  assert.equal((await stateOf(files[0])).deleted, null);
  await undo("Deleted “a”.");
  await tiles("a");
});

test("leaving asks first while files are being changed, and those that fail stay selected", async () => {
  for (const name of "ab") await api.files.delete((await project.upload(name, { external_id: name })).id);
  await project.upload("taker", { external_id: "a" });
  await open("trash");
  await button("Select these 2").click();
  const mayLeave = () => page.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/\/restore$/, (route) => released.then(() => route.continue()));
  await button("Restore").click();
  await shown("Working…");
  assert.equal(await mayLeave(), false);
  release();
  await shown(/^Restored “b”\. It failed for “a”\. .*external.id/);
  await tiles("a");
  await shown("1 selected");
  assert.equal(await mayLeave(), true);
});

test("one picture shows its owner, labels, job, variants and look-alikes", async () => {
  const image = landscape(480, 320, 7);
  const labels = { tags: ["sea"], folder: "trips", classifier: "ad", external_id: "p-1", metadata: { listing: 42 } };
  const file = await project.upload("a.png", { image, ...labels, variants: { small: { width: 60 } } });
  await project.upload("copy.png", { image, owner: "bob", width: 300 });
  await project.upload("other.png");
  await open(`pictures/${file.id}`);
  await tiles("copy.png");
  assert.match(
    await card("Labels").innerText(),
    /p-1\s+Folder\s+trips\s+Tags\s+sea\s+Classifier\s+ad[^]*"listing": 42/,
  );
  await shown(/^461 kB → .* smaller$/, card("Job"));
  const variant = await card("Variants")
    .getByRole("link", { name: /60 × 40/ })
    .getAttribute("href");
  assert.equal((await fetch(variant)).headers.get("content-type"), "image/webp");
  await assertUsable();
  await link("ann").click();
  await page.waitForURL(new RegExp(`/users/${file.user_id}$`));
});

test("a click sets the focus, and its crops look as they will be rendered", async () => {
  const file = await project.upload("a.png", { image: landscape(900, 360) });
  await open(`pictures/${file.id}`);
  const story = card("Focus").locator("img").nth(2);
  const look = async (source) => {
    await story.evaluate(async (image, source) => {
      while (!image.src.includes(source)) await new Promise(requestAnimationFrame);
    }, source);
    return pictureOf(story);
  };
  const centred = await look("fit=cover");
  const { width, height } = await page.locator(".frame").boundingBox();
  await page.locator(".frame").click({ position: { x: width * 0.7, y: height * 0.25 } });
  const draft = await look("w=1280");
  assert.equal((await stateOf(file)).focus, null);
  await button("Save the focus").click();
  await shown("Crops keep the marked point");
  assert.equal((await stateOf(file)).focus, "0.7,0.25");
  const [saved, blank] = [await look("fit=cover"), await browser.newPage()];
  const [near, far] = [await differenceBetween(blank, draft, saved), await differenceBetween(blank, centred, saved)];
  await blank.close();
  assert.ok(near < 2 && far > 8, `${near} and ${far}`);
  await undo();
  assert.equal((await stateOf(file)).focus, null);

  const withFaces = await project.upload("b.png", { focus: "auto" });
  await go(`pictures/${withFaces.id}`);
  await button("Use the centre").click();
  await undo();
  assert.match((await stateOf(withFaces)).render_url, /~auto\?/);
});

test("a picture that is public in a style can be seen without it", async () => {
  await api.styles.put("teaser", { max_width: 24 });
  const file = await project.upload("a.png", { visibility: "public", style: "teaser" });
  const hasWidth = (width) =>
    page.waitForFunction((width) => document.querySelector(".frame img")?.naturalWidth === width, width);
  await open(`pictures/${file.id}`);
  await hasWidth(24);
  await field("Show it without its style").check();
  await hasWidth(240);
});

test("one picture is published, hidden, blocked, deleted and restored, and a double-click does one thing", async () => {
  const file = await project.upload("a.png");
  await open(`pictures/${file.id}`);
  await button("Publish").click();
  await button("Hide").waitFor();
  const { url } = await stateOf(file);
  await button("Hide").click();
  await shown("Its public URLs end for good");
  await confirm("Back");
  assert.equal((await fetch(url)).status, 200);
  await button("Hide").click();
  await confirm("Hide");
  await button("Publish").waitFor();
  assert.equal((await fetch(url)).status, 404);

  await block("Not theirs");
  await agreeTo("Lift the block");
  await shown("Lifted the block on “a.png”.");
  await undo("Blocked “a.png”.");
  assert.equal((await stateOf(file)).blocked.reason, "Not theirs");
  await agreeTo("Lift the block");

  await agreeTo("Delete");
  await button("Restore").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.waitForFunction(() => document.querySelector(".frame img")?.naturalWidth === 240);
  await button("Block").click();
  await confirm("Back");
  assert.equal((await stateOf(file)).deleted.cause, "request");
  await button("Restore").click();
  await button("Publish").waitFor();
  assert.equal((await api.files.update(file.id, { visibility: "public" })).deleted, null);
  await button("Publish").click();
  await shown("Skipped “a.png”");
  assert.equal(await button("Undo").count(), 0);
});

test("a user is found, ranked, moved to a plan, freed of a stuck upload, and erased", async () => {
  const { user_id: user } = await project.upload("a.png", { owner: "a/b 100%" });
  await project.upload("b.png", { owner: "bob" });
  await api.users.put("newest");
  await api.plans.put("pro", { storage_limit: 5e9 });
  const start = {
    method: "POST",
    headers: { authorization: `Bearer ${project.key}` },
    body: '{"filename": "stuck.jpg", "size": 9000000}',
  };
  await fetch(`${service.base_url}/project/users/${user}/uploads`, start);
  const users = (...names) =>
    eventually(async () => assert.deepEqual(await page.locator(".user a").allTextContents(), names));
  await open("users");
  await users("a/b 100%", "bob", "newest");
  await assertUsable();
  await page.getByLabel("Order").selectOption("Newest first");
  await users("newest", "bob", "a/b 100%");
  for (const [text, name] of [
    [" bob ", "bob"],
    [user, "a/b 100%"],
  ]) {
    await find(text);
    await users(name);
  }
  await link("a/b 100%").click();

  await field("Plan").selectOption("pro");
  await button("Change the plan").click();
  await shown("of 5 GB");
  await button("Change the plan").click();
  await assertUsable();
  await undo();
  await eventually(async () => assert.equal(await field("Plan").inputValue(), "default"));
  await button("Cancel stuck.jpg").click();
  await confirm("Cancel the upload");
  await shown("None holds any storage.");
  assert.ok((await api.users.get(user)).storage_used < 10_000);

  await button("Erase").click();
  await field("Type their id or external id").fill("bob");
  await confirm("Erase");
  await field("Type their id or external id").fill("a/b 100%");
  assert.equal((await api.users.get(user)).plan, "default");
  await confirm("Erase");
  await shown("There is no such user.");
  await assert.rejects(api.users.get(user), { status: 404 });
});

test("the trash and the blocked files say when, why and by which key, and a purge spares what has been restored", async () => {
  const { api_key: key, id: keyId } = await project.newKey("Mia", "files:read,files:delete,files:moderate");
  const image = landscape(240, 160, 50);
  const [spam, kept, gone] = [
    await project.upload("spam", { image }),
    await project.upload("kept"),
    await project.upload("gone"),
  ];
  await project.upload("old", { external_id: "avatar" });
  await project.upload("new", { external_id: "avatar", replace: true });
  await open(`pictures/${spam.id}`, key);
  await block("Ticket 7");
  await shown("Blocked “spam”.");
  await go("pictures");
  await select("kept", "gone");
  await button("Delete").click();
  await shown("This API key cannot undo it.");
  await confirm("Delete");
  await tiles("new");
  await project.upload("again", { image, owner: "bob" });
  await project.admin("key", "revoke", keyId);
  await button("Sign out").click();
  await field("API key").waitFor();

  const events = (...patterns) =>
    eventually(async () => {
      const texts = await page.locator(".event").allInnerTexts();
      assert.equal(texts.length, patterns.length);
      texts.forEach((text, index) => assert.match(text, patterns[index]));
    });
  await open("blocked");
  await events(/Ticket 7\n.*\d{4}.*\nFor looking like a blocked picture/, /Ticket 7\n.*\d{4}.*\nBy the key “Mia”/);
  await assertUsable();
  await link("Trash").click();
  await events(/^Replaced by a later upload\n/, /^Deleted\n.*\d{4}.*\nBy the key “Mia”/, /“Mia”/);
  await select("kept", "gone");
  await button("Delete for good").click();
  await api.files.restore(kept.id);
  await confirm("Delete for good");
  await tiles("old");
  assert.deepEqual([await stateOf(gone), (await stateOf(kept)).deleted], [undefined, null]);
});

test("a plan takes sizes as people write them, and keeps what a colleague has changed meanwhile", async () => {
  const plan = async (name) => (await api.plans.list().page()).items.find((plan) => plan.name === name);
  await open("settings");
  await link("New plan").click();
  await field("Name").fill(" Default ");
  await button("Save").click();
  await shown("There is a plan of that name.");
  await field("Name").fill("Pro/1");
  await field("Storage for each user").fill("1,500 MB");
  await button("Save").click();
  await shown("1,500 could be read in two ways.");
  await assertUsable();
  await field("Storage for each user").fill(" 1,5gb");
  await field("Allowed types").fill("image/*; application/pdf,");
  await button("Save").click();
  await confirm("Create");
  await link("pro/1").click();
  const created = {
    name: "pro/1",
    storage_limit: 1.5e9,
    max_file_size: null,
    allowed_mimes: ["application/pdf", "image/*"],
  };
  assert.deepEqual(
    { ...(await plan("pro/1")), allowed_mimes: (await plan("pro/1")).allowed_mimes.toSorted() },
    created,
  );

  await field("Largest file").fill("20 MiB");
  await api.plans.put("pro/1", { storage_limit: 1_234_567_891, allowed_mimes: [] });
  await button("Save").click();
  await shown("files up to 20 MiB");
  const changed = { name: "pro/1", storage_limit: 1_234_567_891, max_file_size: 20 * 2 ** 20, allowed_mimes: [] };
  assert.deepEqual(await plan("pro/1"), changed);
  await undo();
  assert.deepEqual(await plan("pro/1"), { ...changed, max_file_size: null });
});

test("a preset is created, changed and deleted, and loses no field on the way", async () => {
  await api.styles.put("shop", {});
  const options = {
    format: "jpeg",
    quality: "auto",
    width: 9,
    height: 9,
    fit: "pad",
    bg: "blur",
    focus: "auto",
    style: "shop",
  };
  const others = { keep_source: false, keep_copyright: true, visibility: "public", expires_in: 60 };
  const before = await api.presets.put("full", { ...options, ...others, variants: { s: { preset: "thumbnail" } } });
  assert.ok(!Object.values(before).includes(null));
  await open("settings/presets/edit?name=full");
  await field("Width").fill("wide");
  await button("Save").click();
  await page.locator("[name=width][aria-invalid=true]:focus").waitFor();
  await assertUsable();
  await field("Width").fill(" 640 ");
  await button("Save").click();
  await link("full").click();
  assert.deepEqual(await api.presets.get("full"), { ...before, width: 640 });
  await button("Delete").click();
  await shown("There are none yet.");
  await undo();
  assert.deepEqual(await api.presets.get("full"), { ...before, width: 640 });

  await link("New preset").click();
  await field("Name").fill("avatar");
  await field("Fit").selectOption("inside");
  await button("Save").click();
  await link("avatar").waitFor();
  await api.presets.put("avatar", { width: 5 });
  await undo("It has been changed again since, so nothing was undone.");
  assert.equal((await api.presets.get("avatar")).width, 5);
});

test("a style's preview follows its fields, and looks as the service renders it", async () => {
  const mark = await project.upload("mark.png", { image: landscape(300, 120, 2), owner: "staff" });
  const sample = await project.upload("sample.png", { image: landscape(600, 400, 1) });
  const blank = await browser.newPage();
  await open("settings/styles/new");
  await field("Name").fill("shop");
  await field("Watermark").fill(mark.render_url);
  await assertUsable();
  let earlier = sample.render_url;
  for (const [position, values] of [
    ["southeast", { Opacity: "1", Scale: "0.4" }],
    ["tile", { Opacity: "0.7", Scale: "0.2", Margin: "0.01" }],
    ["north", { Scale: "1", Margin: "0.25", Blur: "20" }],
  ]) {
    const isNew = position === "southeast";
    if (!isNew) await link("shop").click();
    await eventually(async () => assert.equal(await page.locator(".preview image").count(), 2));
    await field("Position").selectOption(position);
    for (const [label, value] of Object.entries(values)) await field(label).fill(value);
    const drawn = await pictureOf(page.locator(".preview"));
    await button("Save").click();
    if (!isNew) await confirm("Change");
    await link("shop").waitFor();
    await button("Dismiss").click();
    const styled = await fetch(`${(await api.files.get(sample.id, { style: "shop" })).render_url}&format=png`);
    const rendered = pngUrl(await styled.arrayBuffer());
    await blank.goto(`${service.base_url}/health`);
    const [near, far] = [
      await differenceBetween(blank, rendered, drawn),
      await differenceBetween(blank, rendered, earlier),
    ];
    assert.ok(near < far / 3, `${position}: ${near} and ${far}`);
    earlier = rendered;
  }
  await blank.close();
  await link("shop").click();
  await agreeTo("Delete");
  await shown("There are none yet.");
});

test("a webhook's deliveries are listed, and one is resent", async (t) => {
  const received = [];
  const receiver = createServer(({ headers }, response) => received.push(headers["webhook-id"]) && response.end());
  t.after(() => receiver.close().closeAllConnections());
  const { secret } = await api.webhook.put({ url: await listen(receiver) });
  await project.upload("a.png");
  await open("settings/webhook");
  await shown(/^delivered$/);
  await assertUsable();
  assert.ok(!(await page.locator("body").innerHTML()).includes(secret));
  await page.getByRole("button", { name: /^Resend job.done/ }).click();
  await confirm("Resend");
  await eventually(() => assert.deepEqual(received, [received[0], received[0]]));
  await shown(received[0]);
});

test("names and labels that are full of markup stay text on every screen", async () => {
  const markup = (name) => `"'><img src=x onerror=alert(1) id=${name}><script>${"w".repeat(40)}`;
  project = await newProject(service, markup("project"));
  const { api_key: key } = await project.newKey(
    markup("key"),
    "files:read,files:write,files:moderate,users:read,project:admin",
  );
  const labels = Object.fromEntries(
    ["owner", "folder", "classifier", "external_id"].map((name) => [name, markup(name)]),
  );
  const file = await project.upload(markup("file"), {
    ...labels,
    tags: [markup("tag")],
    metadata: { [markup("meta")]: 1 },
  });
  await project.api.plans.put(markup("plan"), {});
  await project.api.users.update(file.user_id, { plan: markup("plan") });
  await open(`pictures/${file.id}`, key);
  await block(markup("reason"));
  await shown(`Blocked “${markup("file")}”.`);
  for (const [view, names] of [
    [`pictures/${file.id}`, ["project", "file", "reason", "key", "tag", ...Object.keys(labels)]],
    [`blocked?tag=${encodeURIComponent(markup("tag"))}`, ["file", "reason", "key"]],
    ["users", ["owner", "plan"]],
    [`users/${file.user_id}`, ["owner", "plan"]],
    [`settings/plans/edit?name=${encodeURIComponent(markup("plan"))}`, ["plan"]],
  ]) {
    await page.setViewportSize({ width: 375, height: 667 });
    await go(view);
    for (const name of names) await shown(markup(name));
    assert.equal(await page.locator("body script, [onerror]").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, view);
  }
});

test("a key with only files:read is offered nothing that changes anything, and asks for nothing that it may not have", async () => {
  const files = [
    await project.upload("a", { visibility: "public", focus: "0.2,0.2" }),
    await project.upload("b"),
    await project.upload("c"),
  ];
  await Promise.all([api.files.delete(files[1].id), api.files.block(files[2].id, "Spam")]);
  page.on("response", (response) => response.status() === 403 && faults.push(response.url()));
  await open("", (await project.newKey("reader", "files:read")).api_key);
  assert.deepEqual(await page.locator("nav a").allTextContents(), ["Pictures", "Trash", "Blocked"]);
  const controls = () =>
    page.locator(":is(button, input, select, textarea, .aimable):not([role=search] *, .filters *)").allInnerTexts();
  for (const view of ["pictures", "trash", "blocked", ...files.map(({ id }) => `pictures/${id}`)]) {
    await go(view);
    await page.locator(".tile, .frame").waitFor();
    assert.deepEqual(await controls(), ["Sign out"], view);
  }
  for (const view of ["overview", `users/${files[0].user_id}`, "settings/plans/new"]) {
    await go(view);
    await shown("This needs an API key with");
    assert.deepEqual(await controls(), ["Sign out"], view);
  }
});

test("private URLs are renewed before they expire, and a change made elsewhere shows when the tab regains focus", async () => {
  const file = await project.upload("a.png");
  const withSource = await project.upload("b.png", { visibility: "public", keep_source: true });
  // An hour is made to pass in ten seconds.
  await page.route(/\/files\?/, (route) => route.continue({ url: `${route.request().url()}&url_ttl_seconds=10` }));
  await open(`pictures/${withSource.id}`);
  const grid = await page.context().newPage();
  await grid.route(/\/files\?/, (route) => route.continue({ url: `${route.request().url()}&url_ttl_seconds=10` }));
  await signIn(grid, `${service.base_url}/console/pictures`, project.key);
  const urls = async () => [
    await card("Variants").getByRole("link").getAttribute("href"),
    await grid.locator(".tile img").last().getAttribute("src"),
  ];
  const statuses = async (urls) => Promise.all(urls.map(async (url) => (await fetch(url)).status));
  const first = await urls();
  await eventually(async () => assert.deepEqual(await statuses(first), [403, 403]));
  assert.deepEqual(await statuses(await urls()), [200, 200]);
  await grid.close();

  await page.unrouteAll({ behavior: "ignoreErrors" });
  await link("Pictures").click();
  await tiles("b.png", "a.png");
  await api.files.update(file.id, { filename: "c.png" });
  await regainFocus();
  await tiles("b.png", "c.png");
});

test("an outage is reported though nobody does anything, and the page catches up after it", async () => {
  const file = await project.upload("a.png");
  await page.clock.install();
  await open("pictures");
  await select("a.png");
  // The service hangs, and then is down.
  await page.route(/\/project\//, () => {});
  await page.clock.runFor(5000);
  await shown("The service is not answering. What you see may be out of date.");
  await page.route(/\/project\//, (route) => route.abort());
  await agreeTo("Delete");
  await eventually(async () => {
    await page.clock.runFor(1000);
    assert.match(await page.getByRole("status").innerText(), /^The service is not answering/);
  });
  await api.files.update(file.id, { filename: "b.png" });
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await eventually(async () => {
    await page.clock.runFor(1000);
    assert.equal(await page.locator(".outage").innerText(), "");
  });
  await tiles("b.png");
});

test("the keyboard alone selects, blocks, undoes, and sets a focus", async () => {
  async function tabTo(locator) {
    await locator.waitFor();
    for (let presses = 0; !(await locator.evaluate((it) => it === document.activeElement)); presses++) {
      assert.ok(presses < 40, `Tab never reaches ${locator}`);
      await page.keyboard.press("Tab");
    }
  }
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const file = await project.upload("a.png");
  await open("pictures");
  await tabTo(field("Select a.png"));
  await press("Space", "Enter", "Tab", "Enter");
  await page.locator("dialog input:focus").waitFor();
  await press("S", "Enter");
  await page.locator("#outcome:focus").waitFor();
  assert.equal((await stateOf(file)).blocked.reason, "S");
  await press("Tab", "Enter");
  await tabTo(link("a.png"));
  await press("Enter");
  await page.locator("h1:focus", { hasText: "a.png" }).waitFor();
  await tabTo(field("Across"));
  await press("End", "Tab", "Home", "Tab", "Enter");
  await shown("Crops keep the marked point");
  await page.locator(":focus").waitFor();
  assert.equal((await stateOf(file)).focus, "1,0");
});

test("among 100,000 files, no first view needs more than five requests, and a long scroll holds four pages", async () => {
  const file = await project.upload("first", { classifier: "ad", visibility: "public" });
  const blocked = await project.upload("blocked");
  await project.upload("rare", { classifier: "ad" });
  await api.files.block(blocked.id, "Spam");
  await api.styles.put("shop", { watermark: { file_id: file.id } });
  await multiply(project, file, { files: 100_000, users: 1000 });
  let requests = [];
  // The session's own check, every five seconds, belongs to no screen.
  page.on("request", (request) => /\/project\/(?!auth\/me)/.test(request.url()) && requests.push(request.url()));
  // The copies have no objects.
  await page.route(/\/render\/|X-Amz/, (route) => route.fulfill({ body: landscape(3, 2), contentType: "image/png" }));
  await open("");
  const views = [
    "overview",
    "users",
    `users/${file.user_id}`,
    "trash",
    "blocked",
    `pictures/${file.id}`,
    `pictures/${blocked.id}`,
  ];
  for (const view of [
    ...views,
    "settings/plans",
    "settings/styles/edit?name=shop",
    "settings/webhook",
    "pictures?classifier=ad&visibility=private",
    "pictures",
  ]) {
    await page.goto("about:blank");
    requests = [];
    await go(view);
    await page.waitForLoadState("networkidle");
    await loaded();
    assert.equal(await page.locator("main .error").count(), 0, view);
    assert.ok(requests.length > 0 && requests.length <= 5, `${view}: ${requests.join("\n")}`);
  }

  // Each step goes to the end of what is held, and notes what it sees there before and after the next page has come.
  const step = (direction) =>
    page.evaluate(async (direction) => {
      const names = () => [...document.querySelectorAll(".tile .name")];
      const end = () => names().at(direction > 0 ? -1 : 0);
      const [watched, frame] = [end(), () => new Promise(requestAnimationFrame)];
      watched.scrollIntoView({ block: "center" });
      const { x, y } = watched.getBoundingClientRect();
      while (end() === watched) await frame();
      await frame();
      const after = watched.getBoundingClientRect();
      const moved = Math.round(Math.hypot(after.x - x, after.y - y));
      return { moved, names: names().map((name) => Number(name.textContent)), height: document.body.scrollHeight };
    }, direction);
  const steps = [];
  for (const direction of [...Array(16).fill(1), -1, -1]) steps.push(await step(direction));
  for (const { moved, names, height } of steps) {
    assert.ok(moved <= 1 && names.length <= 240 && height <= steps[3].height, `${moved} ${names.length} ${height}`);
    const expected = Array.from({ length: names[0] - names.at(-1) + 1 }, (_, index) => names[0] - index);
    assert.deepEqual(
      names,
      expected.filter((n) => ![1, 2].includes(n % 100)),
    );
  }
  assert.ok(steps[15].names.at(-1) < 99_000 && steps[17].names[0] > steps[15].names[0]);

  const tile = page.locator(".tile a").nth(100);
  await tile.scrollIntoViewIfNeeded();
  await select(await tile.innerText());
  const [name, place] = [await tile.innerText(), await tile.boundingBox()];
  await tile.click();
  await card("Job").waitFor();
  await page.goBack();
  await eventually(async () => assert.deepEqual(await link(name).boundingBox(), place));
  await page.locator(".tile:has(:checked) a:focus", { hasText: name }).waitFor();

  await go("pictures?classifier=ad&visibility=private");
  await button("Search further").click();
  await button("Search further").click();
  await tiles("rare");
});
