// `<imgpress-upload>`, in a page on another origin than the service's.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, beforeEach, test } from "node:test";

import { assertAccessible, drag, isFirefox, launchBrowser, pick } from "./support/browser.js";
import { bundle, installPackage, serveApp } from "./support/package.js";
import { differenceBetween, landscape } from "./support/pictures.js";
import { startProxy } from "./support/proxy.js";
import { eventually, repository, startService } from "./support/service.js";

const small = landscape(300, 200);
const three = { "a.png": small, "b.png": landscape(300, 200, 1), "c.png": landscape(300, 200, 2) };
let service, app, browser, page, user, faults;

before(async () => {
  [service, browser] = await Promise.all([startService(), launchBrowser()]);
  app = await installPackage(service);
});
after(() => Promise.all([browser?.close(), service.stop()]));
beforeEach(async () => ([user, faults] = [await service.newUser(), []]));
afterEach(async () => {
  await page?.context().close();
  assert.deepEqual(faults, []);
});

const clientCode = (baseUrl = service.base_url) =>
  `new Imgpress(${JSON.stringify({ baseUrl, token: user.token, user: user.id })})`;

async function openApp(t, code, body, screen) {
  page = await browser.newPage(screen);
  // Firefox reports a lost connection in this way too.
  page.on("pageerror", ({ message }) => message.includes("CORS request did not succeed") || faults.push(message));
  const html = `<main><h1>Listing</h1>${body}</main><script type=module src=/app.js></script>`;
  await page.goto(await serveApp(t, app.folder, code, html));
  await page.locator("[part~=chooser]").waitFor();
}

/** The client is set before the element is defined, as happens when its module is loaded late. */
function open(t, attributes = "", { baseUrl, screen } = {}) {
  const code = `import { Imgpress } from "imgpress";
    window.field = document.querySelector("imgpress-upload");
    field.client = ${clientCode(baseUrl)};
    field.closest("form").onsubmit = (event) => event.preventDefault();
    await import("imgpress/element");`;
  const field = `<label for=photos>Photos</label><imgpress-upload id=photos name=photos ${attributes}></imgpress-upload>`;
  const others = "<input aria-label=Title><button>Publish</button><button type=reset>Clear</button>";
  return openApp(t, code, `<form><fieldset>${field}</fieldset>${others}</form>`, screen);
}

/** Uploads reach the service, but their answers are lost until the returned function is called. */
async function openLosingAnswers(t) {
  let isDown = true;
  const baseUrl = await startProxy(t, service, async ({ method }, forward) => {
    const answer = await forward();
    return isDown && method === "POST" ? undefined : answer;
  });
  await open(t, "", { baseUrl });
  return () => (isDown = false);
}

const add = (files) => pick(page, service.folder(files));
const button = (name) => page.getByRole("button", { name, exact: true });
const shown = (part, hasText) => page.locator(`[part~=${part}]`, { hasText }).first().waitFor();
const isValid = () => page.evaluate(() => document.forms[0].checkValidity());
const storedNames = async () => (await service.files(user.id)).map((file) => file.filename).sort();
const focused = () => page.evaluate(() => window.field.shadowRoot.activeElement?.ariaLabel ?? "the chooser");
const gone = (name) => page.locator("[part=name]", { hasText: name }).waitFor({ state: "detached" });

async function added(files, count = Object.keys(files).length) {
  await add(files);
  await shown("summary", `${count} of ${count} added.`);
}

async function namesOf(ids) {
  const files = await service.files(user.id);
  return ids.map((id) => files.find((file) => file.id === id)?.filename);
}

const namesInValue = async () => namesOf(await page.evaluate(() => window.field.value));
const namesInForm = async () => namesOf(await page.evaluate(() => new FormData(document.forms[0]).getAll("photos")));

test("a form is invalid until its photos are done, and then holds their ids in the order shown", async (t) => {
  const { promise: gate, resolve: letThrough } = withResolvers();
  const baseUrl = await startProxy(
    t,
    service,
    async ({ url }, forward) => (url.includes("/jobs/") && (await gate), forward()),
  );
  await open(t, "preset=thumbnail required", { baseUrl });
  assert.deepEqual(
    [await isValid(), await page.evaluate(() => window.field.validationMessage)],
    [false, "Add a photo."],
  );
  await assertAccessible(page);

  await add(three);
  await shown("status", "Processing");
  assert.deepEqual([await isValid(), await namesInValue()], [false, []]);
  await assertAccessible(page);
  letThrough();
  await shown("summary", "3 of 3 added.");
  assert.deepEqual([await isValid(), await namesInForm()], [true, ["a.png", "b.png", "c.png"]]);
  assert.equal((await service.files(user.id))[0].width, 150);

  await button("Move c.png earlier").click();
  assert.deepEqual(await namesInForm(), ["a.png", "c.png", "b.png"]);
  await page.locator("fieldset").evaluate((fieldset) => (fieldset.disabled = true));
  assert.deepEqual([await button("Remove a.png").isDisabled(), await namesInForm()], [true, []]);
});

test(
  "a tile can be dragged to another place",
  { skip: isFirefox && "Its driver cannot end a drag with a drop." },
  async (t) => {
    await open(t);
    await added(three);
    await page.locator("[part=preview]").first().dragTo(page.locator("[part=preview]").last());
    assert.deepEqual(await namesInForm(), ["b.png", "c.png", "a.png"]);
  },
);

test("the keyboard alone adds, moves and removes, and a screen reader hears of each", async (t) => {
  await open(t);
  const chooser = page.waitForEvent("filechooser");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  const folder = service.folder(three);
  await (await chooser).setFiles(Object.keys(three).map((name) => join(folder, name)));
  await shown("summary", "3 of 3 added.");
  for (const key of ["Tab", "Tab", "Enter", "Enter", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual([await namesInValue(), await focused()], [["b.png", "c.png", "a.png"], "Move a.png later"]);
  assert.equal(await page.getByRole("status").last().textContent(), "a.png is now number 3 of 3.");

  await page.keyboard.press("Tab");
  // The key is held down.
  for (const action of ["down", "down", "down", "up"]) await page.keyboard[action]("Enter");
  await gone("a.png");
  assert.deepEqual([await storedNames(), await focused()], [["b.png", "c.png"], "Remove c.png"]);
  assert.equal(await page.getByRole("status").last().textContent(), "a.png was removed.");
});

test("photos can be dropped and pasted, but not past the limit or from a text field", async (t) => {
  await open(t, "max=3");
  const deliver = (target, [type, names, bytes]) => {
    const data = new DataTransfer();
    for (const name of names) data.items.add(new File([Uint8Array.from(bytes)], name));
    const event = new Event(type, { bubbles: true, cancelable: true });
    target.dispatchEvent(Object.assign(event, { dataTransfer: data, clipboardData: data }));
  };
  const bytes = [...landscape(30, 20)];
  await page.getByLabel("Title").evaluate(deliver, ["paste", ["title.png"], bytes]);
  await page.locator("body").evaluate(deliver, ["paste", ["pasted.png"], bytes]);
  await page.locator("#photos").evaluate(deliver, ["drop", ["1.png", "2.png", "3.png", "<b>4.png"], bytes]);
  await shown("summary", "3 of 3 added.");
  assert.deepEqual(await namesInForm(), ["pasted.png", "1.png", "2.png"]);
  assert.equal(await page.getByRole("alert").innerText(), "The limit is 3, so these were left out: 3.png, <b>4.png.");
});

test("a HEIC gets its preview once it is done", async (t) => {
  await open(t);
  await added({ "a.heic": readFileSync(join(repository, "shared/imaging/tests/fixtures/colour/420.heic")) });
  assert.ok(await page.locator("[part=preview] img").evaluate((image) => image.naturalWidth > 0));
});

test("a batch that fits once it is compressed all succeeds, and one that never can is refused", async (t) => {
  const photo = landscape(700, 500);
  await service.call("PUT", "/project/plans/tight", { storage_limit: Math.round(photo.length * 2.2) });
  await service.call("PATCH", `/project/users/${user.id}`, { plan: "tight" });
  let refusals = 0;
  const baseUrl = await startProxy(t, service, async (request, forward) => {
    const answer = await forward();
    refusals += answer.status === 422;
    return answer;
  });
  await open(t, "preset=thumbnail", { baseUrl });
  const six = Object.fromEntries([1, 2, 3, 4, 5, 6].map((number) => [`${number}.png`, photo]));
  await added(six);
  assert.deepEqual([await namesInForm(), refusals > 0], [Object.keys(six), true]);

  const kept = await fetch(`${service.base_url}/project/users/${user.id}/files`, {
    method: "POST",
    headers: { authorization: `Bearer ${user.token}` },
    body: formWith(new Blob([photo, photo])),
  });
  assert.equal(kept.status, 201);
  await add({ "7.png": photo, "8.png": photo, "9.png": photo });
  await shown("summary", "6 of 9 added. 3 failed.");
  assert.match(await page.getByRole("alert").innerText(), /^There is not enough storage left.*\n7.png, 8.png, 9.png$/);
  await assertAccessible(page);

  await service.call("DELETE", `/project/files/${(await kept.json()).id}`);
  await button("Retry 8.png").click();
  await shown("summary", "7 of 9 added. 2 failed.");
});

test("removing a photo deletes its file, unless the app may have saved its id", async (t) => {
  await open(t);
  await added(three);
  await button("Remove a.png").dblclick({ delay: 150 });
  await gone("a.png");
  assert.deepEqual(await storedNames(), ["b.png", "c.png"]);

  await button("Publish").click();
  await button("Remove b.png").press("Enter");
  await gone("b.png");
  await added({ "d.png": small }, 2);
  await button("Clear").click();
  assert.deepEqual([await namesInForm(), await storedNames()], [[], ["b.png", "c.png", "d.png"]]);
});

test("a form that is read at each edit still has its removed photos deleted, until it is read to be saved", async (t) => {
  await open(t);
  await page.locator("form").evaluate((form) => (form.oninput = form.onchange = () => void new FormData(form)));
  await added(three);
  await page.getByLabel("Title").fill("Bike");
  await button("Remove a.png").press("Enter");
  await gone("a.png");
  assert.deepEqual(await storedNames(), ["b.png", "c.png"]);

  assert.deepEqual(await namesInForm(), ["b.png", "c.png"]);
  await button("Remove b.png").press("Enter");
  await gone("b.png");
  assert.deepEqual(await storedNames(), ["b.png", "c.png"]);
});

test("a form that edits a listing starts with its photos, and never deletes them", async (t) => {
  const client = new app.exports.Imgpress({ baseUrl: service.base_url, token: user.token, user: user.id });
  const jobs = await Promise.all(["x.png", "y.png"].map((filename) => client.upload(small, { filename })));
  await open(t, `value=" ${jobs[0].file_id}, ${jobs[1].file_id} "`);
  await page.locator("[part=preview] img").nth(1).waitFor();
  await button("Remove x.png").click();
  await gone("x.png");
  await added({ "z.png": small }, 2);
  assert.deepEqual(await namesInValue(), ["y.png", "z.png"]);
  await button("Clear").click();
  assert.deepEqual(
    [await namesInForm(), await storedNames()],
    [
      ["x.png", "y.png"],
      ["x.png", "y.png", "z.png"],
    ],
  );
});

test("an upload waits out a lost connection, and a cancel finds a file whose answer was lost", async (t) => {
  const reconnect = await openLosingAnswers(t);
  await add({ "kept.png": small, "cancelled.png": small });
  await page.locator("[part=status]", { hasText: "Reconnecting" }).nth(1).waitFor();
  await button("Remove cancelled.png").click();
  await shown("error", "The cancellation has not got through yet.");
  assert.deepEqual(await storedNames(), ["cancelled.png", "kept.png"]);
  reconnect();
  await gone("cancelled.png");
  await shown("summary", "1 of 1 added.");
  assert.deepEqual([await storedNames(), await page.getByRole("alert").innerText()], [["kept.png"], ""]);
});

test("after a long outage it stops sending until it is asked to, holds up no other photo, and stores each once", async (t) => {
  const reconnect = await openLosingAnswers(t);
  // The pauses between retries are cut short.
  await page.evaluate(() => {
    const { setTimeout } = window;
    window.setTimeout = (run, delay) => setTimeout(run, delay < 10_000 ? 0 : delay);
  });
  const names = ["1.png", "2.png", "3.png", "4.png", "5.png"];
  await add(Object.fromEntries(names.map((name) => [name, landscape(30, 20)])));
  await shown("summary", "5 failed.");
  await shown("error", "The service could not be reached.");
  assert.ok(!(await page.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true })))));
  reconnect();
  await button("Try again").click();
  await shown("summary", /^5 of 5 added.$/);
  assert.deepEqual(await storedNames(), names);
});

test("a file whose answer was lost is found and deleted, though the upload ended in another error", async (t) => {
  let posts = 0;
  const baseUrl = await startProxy(t, service, async ({ method }, forward) => {
    const answer = await forward();
    if (method !== "POST" || ++posts > 4) return answer;
    return posts < 4 ? undefined : problem(answer, 401, "token_expired");
  });
  await open(t, "", { baseUrl });
  await add({ "a.png": landscape(30, 20) });
  await shown("error", "You are signed out.");
  assert.deepEqual(await storedNames(), ["a.png"]);
  await button("Remove a.png").click();
  await gone("a.png");
  assert.deepEqual(await storedNames(), []);
});

test("a crop that fails loses nothing, and a file that cannot be deleted is mentioned", async (t) => {
  let broken;
  const baseUrl = await startProxy(t, service, async ({ method }, forward) =>
    method === broken
      ? problem(new Response("", { headers: { "access-control-allow-origin": "*" } }), 500, "internal")
      : forward(),
  );
  await open(t, "crop", { baseUrl });
  await added({ "a.png": small });
  broken = "POST";
  await button("Crop a.png").click();
  await button("Save").click();
  await shown("error", "Something went wrong");
  assert.deepEqual([await namesInValue(), await storedNames()], [[], ["a.png"]]);
  broken = "DELETE";
  await button("Try again").click();
  await shown("error", "A copy of a.png may still be stored");
});

test("the stored picture is the part that was framed, turned as it was shown", async (t) => {
  await open(t, "crop");
  await added({ "a.png": small });
  await button("Crop a.png").click();
  await button("Rotate").click();
  for (const [name, value] of Object.entries({ Width: "50", Height: "40", Left: "10", Top: "50" })) {
    await page.getByRole("slider", { name }).fill(value);
  }
  await assertAccessible(page);
  const framed = await page.locator("canvas").evaluate((canvas) => {
    const { width, height } = canvas;
    const part = Object.assign(document.createElement("canvas"), { width: 100, height: 120 });
    part.getContext("2d").drawImage(canvas, width * 0.1, height * 0.5, width * 0.5, height * 0.4, 0, 0, 100, 120);
    return part.toDataURL();
  });
  await button("Save").click();
  await eventually(async () =>
    assert.deepEqual(
      (await service.files(user.id)).map((file) => file.height),
      [120],
    ),
  );
  const [file] = await service.files(user.id);
  assert.ok(file.width === 100 && (await differenceBetween(page, framed, file.url)) < 3);
  assert.equal(await focused(), "Crop a.png");

  await button("Crop a.png").click();
  assert.equal(await page.getByRole("slider", { name: "Top" }).inputValue(), "50");
});

test("on a phone, a field of one asks for its crop before sending, and only a good photo replaces the old", async (t) => {
  await open(t, 'max=1 crop="1:1"', { screen: { viewport: { width: 320, height: 568 }, hasTouch: !isFirefox } });
  await add({ "declined.png": small });
  await button("Cancel").click();
  for (const name of ["first.png", "second.png"]) {
    await add({ [name]: small });
    await drag(page.locator("[part=handle]").first(), 60, 10);
    assert.ok((await button("Save").boundingBox()).y < 568 - 30);
    await button("Save").click();
    await eventually(async () => assert.deepEqual([await namesInValue(), await storedNames()], [[name], [name]]));
  }
  await add({ "notes.txt": "text" });
  await shown("error", "This kind of file cannot be used.");
  assert.deepEqual([await namesInValue(), await storedNames()], [["second.png"], ["second.png"]]);
  const [{ width, height }] = await service.files(user.id);
  assert.ok(width === height && width < 190, `${width} × ${height}`);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
});

test("it can be translated and styled", async (t) => {
  await open(t);
  await page.addStyleTag({ content: "#photos { --imgpress-accent: red } #photos::part(failed) { color: blue }" });
  await page.evaluate(async () => {
    const keys = Object.keys((await import("imgpress/element")).messages);
    window.field.messages = { ...Object.fromEntries(keys.map((key) => [key, "–"])), remove: "{name} – ✕" };
  });
  await add({ 1: small, 2: "text" });
  await page.locator("[part~=done]").waitFor();
  await button("2 – ✕").waitFor();
  assert.doesNotMatch(
    (await page.locator("#photos").ariaSnapshot()).replace(/^\s*- '?\w+|\[.*\]|Photos/gm, ""),
    /[a-z]/i,
  );
  const colour = (part) => page.locator(`[part~=${part}]`).evaluate((it) => getComputedStyle(it).borderTopColor);
  assert.deepEqual([await colour("chooser"), await colour("failed")], ["rgb(255, 0, 0)", "rgb(0, 0, 255)"]);
});

const APPS = {
  React: `import { useState } from "react";
    import { createRoot } from "react-dom/client";
    function App() {
      const [ids, setIds] = useState([]);
      return <form>
        <imgpress-upload name="photos" max={2} disabled={false} client={client} value={ids} onChange={(event) => setIds(event.target.value)} />
        <output>{ids.join()}</output>
        <button type="button" onClick={() => setIds(ids.toReversed())}>Reverse</button>
      </form>;
    }
    createRoot(document.querySelector("#app")).render(<App />);`,
  Vue: `import { createApp } from "vue/dist/vue.esm-bundler.js";
    const template = \`<form>
      <imgpress-upload name="photos" :max="2" :disabled="false" :client="client" v-model="ids" />
      <output>{{ ids.join() }}</output>
      <button type="button" @click="ids = ids.toReversed()">Reverse</button>
    </form>\`;
    const compilerOptions = { isCustomElement: (tag) => tag === "imgpress-upload" };
    createApp({ template, compilerOptions, data: () => ({ ids: [], client }) }).mount("#app");`,
};

for (const [framework, code] of Object.entries(APPS)) {
  test(`${framework} can bind its value both ways`, async (t) => {
    const start = `import { Imgpress } from "imgpress"; import "imgpress/element"; const client = ${clientCode()};`;
    await openApp(t, bundle(app.folder, start + code), "<div id=app></div>");
    await added(three, 2);
    assert.deepEqual(await namesOf((await page.locator("output").innerText()).split(",")), ["a.png", "b.png"]);
    await button("Reverse").click();
    // React does this after a form's action, even one that has failed.
    await page.evaluate(() => document.forms[0].reset());
    await button("Remove b.png").waitFor();
    assert.deepEqual(await page.locator("[part=name]").allTextContents(), ["b.png", "a.png"]);
    await button("Remove a.png").click();
    await gone("a.png");
    assert.deepEqual([await namesInForm(), await storedNames()], [["b.png"], ["b.png"]]);
  });
}

function withResolvers() {
  let resolve;
  return { promise: new Promise((given) => (resolve = given)), resolve };
}

function formWith(blob) {
  const form = new FormData();
  form.set("file", blob, "kept.bin");
  return form;
}

function problem({ headers }, status, code) {
  const allowed = { "access-control-allow-origin": headers.get("access-control-allow-origin") };
  return Response.json({ code, detail: "It was refused." }, { status, headers: allowed });
}
