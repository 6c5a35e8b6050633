// The JavaScript package, installed from its archive.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { openAsBlob, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, beforeEach, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";

import { launchChromium } from "./support/browser.js";
import { compile, installPackage, serveApp } from "./support/package.js";
import { landscape } from "./support/pictures.js";
import { startProxy } from "./support/proxy.js";
import { eventually, listen, startService } from "./support/service.js";

const small = landscape(300, 200);
const large = landscape(1500, 1000);
let service, app, Imgpress, imageUrl, srcset, user;

before(async () => {
  service = await startService();
  app = await installPackage(service);
  ({ Imgpress, imageUrl, srcset } = app.exports);
});
after(() => service.stop());
beforeEach(async () => (user = await service.newUser()));

const newClient = (options) =>
  new Imgpress({ baseUrl: service.base_url, token: user.token, user: user.id, ...options });
const proxied = async (t, handle, options) => newClient({ baseUrl: await startProxy(t, service, handle), ...options });

async function all(list) {
  const items = [];
  for await (const item of list) items.push(item);
  return items;
}

async function assertStoredOnce(job) {
  const files = await service.files(user.id);
  assert.deepEqual(
    files.map((file) => file.id),
    [job.file_id],
  );
  assert.equal(await service.used(user.id), job.compressed_size);
}

async function assertNothingStored() {
  assert.deepEqual([await service.files(user.id), await service.used(user.id)], [[], 0]);
}

/** Returns a function that fires the running timers of one minute. Node's mock timers would also upset those of fetch. */
function watchMinuteTimers(t) {
  const [set, clear] = ["setTimeout", "clearTimeout"].map((name) => t.mock.method(globalThis, name).mock);
  const isRunning = ({ result }) => !clear.calls.some((call) => call.arguments[0] === result);
  return () => {
    const timers = set.calls.filter((call) => call.arguments[1] === 60_000 && isRunning(call));
    assert.notEqual(timers.length, 0);
    for (const timer of timers) timer.arguments[0]();
  };
}

/** Each request of an upload, with a picture that needs it. */
const STEPS = [
  ["the form", small, /\/images$/],
  ["the reservation", large, /\/uploads$/],
  ["the PUT", large, /X-Amz-Signature/],
  ["the completion", large, /\/complete$/],
  ["a poll", small, /\/jobs\//],
];

describe("the archive", () => {
  test("has no dependencies, and its core is under 10 kB gzipped, or under 20 kB with the element", (t) => {
    const installed = join(app.folder, "node_modules");
    assert.deepEqual(
      readdirSync(installed).filter((name) => !name.startsWith(".")),
      ["imgpress"],
    );
    function fetchedFor(path) {
      const imports = readFileSync(path, "utf8").matchAll(/(?:from|import)"(\.[^"]+)"/g);
      return new Set([path, ...[...imports].flatMap(([, other]) => [...fetchedFor(join(path, "..", other))])]);
    }
    const [core, element] = ["index.js", "element/index.js"].map((entry) =>
      [...fetchedFor(join(installed, "imgpress/dist", entry))].reduce(
        (sum, path) => sum + gzipSync(readFileSync(path)).length,
        0,
      ),
    );
    t.diagnostic(`${core} and ${element} bytes`);
    assert.ok(core > 5000 && core < 10_000 && element > core && element < 20_000);
  });

  test("type-checks under strict, and refuses what the API would", async () => {
    const source = `
      import { Imgpress, ImgpressError, imageUrl, srcset, type StoredFile } from "imgpress";
      import "imgpress/element";
      import { loader } from "imgpress/next";

      export async function main(baseUrl: string, token: string, user: string, bytes: Uint8Array): Promise<string[]> {
        const client = new Imgpress({ baseUrl, token: async () => token, user });
        const options = { preset: "medium", metadata: { album: 7 }, variants: { s: { quality: "auto" } } } as const;
        const job = await client.upload(bytes, { ...options, onProgress: ({ loaded, total }) => loaded / total });
        const again = await client.jobs.get(job.job_id);
        const files: StoredFile[] = [];
        for await (const file of client.files.list({ tag: undefined })) files.push(file);
        const [url, code] = [again.status === "done" ? again.url : "", await client.files.get("7").then(String, codeOf)];
        return [job.url, url, imageUrl(job.render_url, { w: 480 }), srcset(job.render_url, [9]), code, ...files.map((file) => file.id)];
      }

      const codeOf = (error: unknown): string => (error instanceof ImgpressError ? error.code : "");

      export async function mistakes(client: Imgpress, file: File): Promise<unknown> {
        // @ts-expect-error
        await client.upload(file, { format: "gif" });
        // @ts-expect-error
        await client.upload("photo.jpg");
        // @ts-expect-error
        document.createElement("imgpress-upload").client = loader;
        // @ts-expect-error
        await client.store(file, { width: 100 });
        // @ts-expect-error
        return (await client.jobs.get("id")).url.length;
      }`;
    const { main } = await import(await compile(app.folder, "typed", source));
    const [, , , , code, id] = await main(service.base_url, user.token, user.id, small);
    assert.equal(code, "not_found");
    assert.deepEqual((await service.call("GET", `/project/files/${id}`)).metadata, { album: 7 });
  });

  test("uploads from a page on another origin, with progress, and can cancel", async (t) => {
    const browser = await launchChromium();
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(await serveApp(t, app.folder, 'export * from "imgpress";'));
    async function upload(name, bytes, cancels) {
      await page.locator("input").setInputFiles(join(service.folder({ [name]: bytes }), name));
      const inPage = async (input, [settings, cancels]) => {
        const { Imgpress } = await import("/app.js");
        const [controller, progress] = [new AbortController(), []];
        const onProgress = ({ loaded }) => progress.push(loaded) && cancels && loaded && controller.abort();
        const options = { preset: "thumbnail", onProgress, signal: controller.signal };
        const job = await new Imgpress(settings).upload(input.files[0], options).catch((error) => error.name);
        return { job, progress };
      };
      return page
        .locator("input")
        .evaluate(inPage, [{ baseUrl: service.base_url, token: user.token, user: user.id }, cancels]);
    }
    const network = await page.context().newCDPSession(page);
    const slow = { offline: false, latency: 0, downloadThroughput: -1, uploadThroughput: 8e6 };
    await network.send("Network.emulateNetworkConditions", slow);

    for (const bytes of [small, large]) {
      assert.equal((await upload("gone.png", bytes, true)).job, "AbortError");
      await eventually(assertNothingStored);
      const { job, progress } = await upload('Käse "1" 100%25.png', bytes);
      assert.deepEqual([job.width, progress[0], progress.at(-1)], [150, 0, bytes.length]);
      assert.ok(bytes === small || progress.some((loaded) => loaded > 0 && loaded < bytes.length));
      await assertStoredOnce(job);
      assert.equal((await service.files(user.id))[0].filename, 'Käse "1" 100%25.png');
      await service.call("DELETE", `/project/files/${job.file_id}`);
    }

    // The page is closed in the middle of a direct upload.
    await network.send("Network.emulateNetworkConditions", { ...slow, uploadThroughput: 1e5 });
    upload("closed.png", large).catch(() => {});
    await page.waitForRequest(/X-Amz-Signature/);
    assert.equal(await service.used(user.id), large.length);
    await page.goto("about:blank");
    await eventually(assertNothingStored);
  });
});

describe("upload", () => {
  test("takes a File, a Blob or bytes, on either side of 4 MiB, and reports progress", async (t) => {
    const posts = [];
    const client = await proxied(t, ({ method, url }, forward) => {
      if (method === "POST") posts.push(url.split("/").pop());
      return forward();
    });
    const padded = (size) => Buffer.concat([small], size);
    const within = new Uint8Array([1, ...small, 2]).subarray(1, -1);
    const onDisk = (bytes) => openAsBlob(join(service.folder({ a: bytes }), "a"));
    for (const [file, size, name, route] of [
      [new File([small], "a b.png"), small.length, "a b.png", "images"],
      [within, small.length, "image", "images"],
      [within.slice().buffer, small.length, "image", "images"],
      [await onDisk(padded(4 * 2 ** 20)), 4 * 2 ** 20, "image", "images"],
      [await onDisk(padded(4 * 2 ** 20 + 1)), 4 * 2 ** 20 + 1, "image", "uploads,complete"],
    ]) {
      const [progress, statuses] = [[], []];
      const onProgress = ({ loaded, total }) => progress.push(loaded / total);
      const job = await client.upload(file, { onProgress, onStatus: ({ status }) => statuses.push(status) });
      const { filename } = await client.files.get(job.file_id);
      assert.deepEqual([job.original_size, filename, posts.splice(0).join()], [size, name, route]);
      assert.deepEqual([progress[0], progress.at(-1), progress], [0, 1, progress.toSorted((a, b) => a - b)]);
      assert.ok(progress.length > 3);
      assert.match(statuses.join(), /^pending,(processing,)?done$/);
    }
  });

  test("pauses for longer each time that a busy service will not wait", async (t) => {
    const times = [];
    const client = await proxied(t, ({ method }, forward) =>
      method === "GET" && times.push(performance.now()) <= 2 ? Response.json({ status: "pending" }) : forward(),
    );
    assert.equal((await client.upload(small)).status, "done");
    assert.ok(times[1] - times[0] >= 990 && times[2] - times[1] >= 1490, String(times));
  });

  test("sends every kind of field by both routes", async () => {
    const options = {
      ...{ filename: 'a"\u00e9.png', format: "jpeg", width: 30, height: 60, fit: "cover", keep_source: true },
      ...{ crop: { x: 0, y: 0, width: 100.4, height: 50 }, rotate: 90, focus: { x: 0, y: 1 }, quality: undefined },
      ...{ tags: ["a", "b"], metadata: { note: "\r\n--x--" }, variants: { tiny: { width: 5 } }, folder: null },
    };
    for (const bytes of [small, large]) {
      const file = await newClient().files.get((await newClient().upload(bytes, options)).file_id);
      assert.deepEqual(
        [file.filename, file.mime_type, file.width, file.tags, file.metadata, file.variants.tiny.height],
        [options.filename, "image/jpeg", 30, options.tags, options.metadata, 10],
      );
      const plain = await newClient().store(bytes, { filename: "plain.bin" });
      assert.deepEqual(Buffer.from(await (await fetch(plain.url)).arrayBuffer()), bytes);
    }
  });

  test("works with a limited token", async () => {
    const { token } = await service.call("POST", `/project/users/${user.id}/tokens`, { presets: ["thumbnail"] });
    for (const bytes of [small, large]) {
      assert.equal((await newClient({ token }).upload(bytes, { preset: "thumbnail" })).width, 150);
    }
  });

  test("errors carry the code, the field and the sentence", async () => {
    const client = newClient();
    for (const bytes of [small, large]) {
      const refusal = { name: "ImgpressError", code: "invalid_request", status: 400, requestId: /./ };
      await assert.rejects(client.upload(bytes, { width: 0 }), { ...refusal, field: "width", message: /1 to 10000/ });
      await assert.rejects(client.upload(bytes, { widht: 1 }), { ...refusal, field: "widht" });
      await assert.rejects(client.upload(Buffer.alloc(bytes.length, "a")), { code: "unsupported_media_type" });
    }
    const folder = service.folder({ "a.png": small });
    const vanished = await openAsBlob(join(folder, "a.png"));
    rmSync(folder, { recursive: true });
    await assert.rejects(client.upload(vanished), { code: "unreadable_file" });
    await assert.rejects(client.upload("photo.jpg"), /openAsBlob/);
    await assert.rejects(newClient({ token: "secret\nvalue" }).upload(small), (error) => !/secret/.test(error.stack));
    assert.throws(() => newClient({ baseUrl: "localhost:8080" }), /baseUrl/);
    await assertNothingStored();

    const failed = await client.upload(small.subarray(0, 40)).catch((error) => error);
    assert.deepEqual([failed.code, failed.message], ["undecodable", failed.job.error]);
    await service.call("PUT", "/project/plans/tiny", { storage_limit: 100 });
    await service.call("PATCH", `/project/users/${user.id}`, { plan: "tiny" });
    const { problem } = await client.upload(small).catch((error) => error);
    assert.deepEqual([problem.storage_limit, problem.storage_used, problem.size], [100, 40, small.length]);
  });

  test("a server that is not imgpress is named as the cause", async (t) => {
    const client = await proxied(t, () => new Response("<!doctype html>"));
    await assert.rejects(client.upload(small), { code: "unexpected_response", message: /baseUrl/ });
  });
});

describe("through a faulty network", () => {
  for (const [step, bytes, route] of STEPS) {
    test(`${step} is dropped, then its answer, then a gateway fails: one file and one charge`, async (t) => {
      const faults = [() => {}, async (forward) => void (await forward()), () => new Response("", { status: 502 })];
      const client = await proxied(t, ({ url }, forward) =>
        route.test(url) && faults.length > 0 ? faults.shift()(forward) : forward(),
      );
      await assertStoredOnce(await client.upload(bytes, { preset: "thumbnail" }));
      assert.deepEqual(faults, []);
    });

    test(`${step} gets no answer for a minute, and is sent again: one file and one charge`, async (t) => {
      const passMinute = watchMinuteTimers(t);
      let count = 0;
      const client = await proxied(t, async ({ url }, forward) => {
        const answer = await forward();
        if (!route.test(url) || count++ > 0) return answer;
        passMinute();
        return new Promise(() => {});
      });
      await assertStoredOnce(await client.upload(bytes, { preset: "thumbnail" }));
      assert.ok(count > 1);
    });

    for (const losesAnswer of [false, true]) {
      test(`cancelled at ${step}${losesAnswer ? ", whose answer is lost" : ""}, it frees the quota`, async (t) => {
        const controller = new AbortController();
        const client = await proxied(t, async ({ url }, forward) => {
          const answer = await forward();
          if (!route.test(url) || controller.signal.aborted) return answer;
          assert.ok((await service.used(user.id)) > 0);
          controller.abort();
          return losesAnswer ? undefined : answer;
        });
        await assert.rejects(client.upload(bytes, { signal: controller.signal }), { name: "AbortError" });
        await eventually(assertNothingStored);
      });
    }
  }

  test("with a quarter of all requests and answers lost at random, each upload is stored once", async (t) => {
    let seed = 7;
    const isLost = () => (seed = (seed * 48271) % 2147483647) % 8 === 0;
    const client = await proxied(t, async (request, forward) => {
      const answer = isLost() ? undefined : await forward();
      return isLost() ? undefined : answer;
    });
    const pictures = Array.from({ length: 16 }, (_, index) => (index % 4 ? small : large));
    const jobs = await Promise.all(pictures.map((bytes) => client.upload(bytes, { preset: "thumbnail" })));
    const stored = await service.files(user.id);
    assert.deepEqual(stored.map((file) => file.id).sort(), jobs.map((job) => job.file_id).sort());
    assert.equal(
      await service.used(user.id),
      jobs.reduce((sum, job) => sum + job.compressed_size, 0),
    );
  });

  test("429 and 503 are retried no sooner than Retry-After, under one key", async (t) => {
    const [statuses, seen] = [[429, 503], []];
    const client = await proxied(t, ({ method, headers }, forward) => {
      if (method === "POST") seen.push({ key: headers["idempotency-key"], at: performance.now() });
      const status = statuses.shift();
      return status ? Response.json({ message: "No" }, { status, headers: { "retry-after": "1" } }) : forward();
    });
    await assertStoredOnce(await client.upload(small));
    assert.deepEqual(
      seen.map(({ key }) => key),
      Array(3).fill(seen[0].key),
    );
    assert.ok(seen[0].key && seen[1].at - seen[0].at >= 1000 && seen[2].at - seen[1].at >= 1000);
  });

  test("it gives up when its time for retries is spent, and frees the reservation", async (t) => {
    const withoutBucket = await proxied(t, ({ method }, forward) => (method === "PUT" ? undefined : forward()));
    await assert.rejects(withoutBucket.with({ retrySeconds: 1 }).upload(large), { code: "network_error" });
    await assertNothingStored();
    const busy = await proxied(t, () => new Response("", { status: 429, headers: { "retry-after": "900" } }));
    await assert.rejects(busy.upload(small), { code: "rate_limited", retryAfter: 900 });
  });

  test("a cancelled call does not wait for a stalled request, and cleans up when that ends", async (t) => {
    const controller = new AbortController();
    let release, deletion;
    const client = await proxied(t, async ({ method }, forward) => {
      if (method === "DELETE") return (deletion = await forward());
      controller.abort(new Error("Never mind"));
      await new Promise((resolve) => (release = resolve));
      return forward();
    });
    await assert.rejects(client.upload(small, { signal: controller.signal }), /Never mind/);
    release();
    await eventually(() => assert.equal(deletion.status, 204));
    await assertNothingStored();
  });

  test("one signal cancels a whole batch, with no warning from Node about its listeners", async (t) => {
    const warnings = t.mock.method(process, "emitWarning");
    const controller = new AbortController();
    let polls = 0;
    const client = await proxied(t, ({ url }, forward) => {
      if (!url.includes("/jobs/")) return forward();
      if (++polls === 20) controller.abort();
      return new Promise(() => {});
    });
    const upload = () => client.upload(small, { signal: controller.signal });
    await Promise.all(Array.from({ length: 20 }, () => assert.rejects(upload, { name: "AbortError" })));
    await eventually(assertNothingStored);
    assert.equal(warnings.mock.callCount(), 0);
    await eventually(() => assert.deepEqual(getEventListeners(controller.signal, "abort"), []));
  });

  test("an upload whose every answer is lost gives its key, with which the next try stores nothing more", async (t) => {
    for (const bytes of [small, large]) {
      const deaf = await proxied(t, async ({ url }, forward) => {
        const answer = await forward();
        return /images|complete/.test(url) ? undefined : answer;
      });
      const { idempotencyKey } = await deaf
        .with({ retrySeconds: 0 })
        .upload(bytes)
        .catch((error) => error);
      const job = await newClient().upload(bytes, { idempotencyKey });
      await assertStoredOnce(job);
      await newClient().files.delete(job.file_id);
    }
  });

  test("nothing is sent after a cancel that comes before the token or the connection", async (t) => {
    const sent = t.mock.method(globalThis, "fetch");
    const early = new AbortController();
    const token = () => (early.abort(), user.token);
    await assert.rejects(newClient({ token }).upload(small, { signal: early.signal }), { name: "AbortError" });
    assert.equal(sent.mock.callCount(), 0);

    const closed = createServer();
    const baseUrl = await listen(closed);
    await new Promise((resolve) => closed.close(resolve));
    const late = new AbortController();
    const onProgress = ({ loaded }) => loaded && late.abort();
    await assert.rejects(newClient({ baseUrl }).upload(small, { onProgress, signal: late.signal }), {
      name: "AbortError",
    });
    assert.equal(sent.mock.callCount(), 1);
  });

  test("a token's function is tried again if it cannot reach the backend, and no token can be logged", async () => {
    const faults = [new TypeError("fetch failed")];
    const client = newClient({ token: () => (faults.length ? Promise.reject(faults.pop()) : user.token) });
    await assertStoredOnce(await client.upload(small));
    assert.ok(!inspect(client.files, { depth: 9 }).includes(user.token));
    const signedOut = newClient({ token: () => Promise.reject(new Error("Signed out")) });
    await assert.rejects(signedOut.upload(small), { code: "unauthenticated" });
  });

  test("a lost answer makes a deletion no error, and creates no second space", async (t) => {
    const job = await newClient().upload(small);
    const seen = new Set();
    const client = await proxied(t, async ({ url }, forward) => {
      const answer = await forward();
      return seen.has(url) ? answer : void seen.add(url);
    });
    await client.files.delete(job.file_id);
    await assert.rejects(client.files.delete(job.file_id), { code: "not_found" });
    await assert.rejects(client.spaces.create({ name: "team" }), { code: "network_error" });
    assert.equal((await all(newClient().spaces.list())).length, 1);
  });

  test("an expired token is renewed once, however many requests meet it", async () => {
    let calls = 0;
    async function token() {
      return (await service.call("POST", `/project/users/${user.id}/tokens`, { ttl_seconds: calls++ ? 600 : 2 })).token;
    }
    const client = newClient({ token });
    await client.users.get();
    await sleep(2100);
    await assert.rejects(newClient({ token: "wrong" }).upload(small), { code: "unauthenticated" });
    await assert.rejects(newClient({ token: () => "wrong" }).upload(small), { code: "unauthenticated" });
    await Promise.all([client.upload(small), client.upload(large, { width: 9 }), client.users.get()]);
    assert.equal(calls, 2);
  });
});

describe("the rest of the API", () => {
  test("every route has a call", async (t) => {
    const requests = [];
    const baseUrl = await startProxy(t, service, ({ method, url }, forward) => {
      requests.push(`${method} ${url.split("?")[0]}`);
      return forward();
    });
    const receiver = createServer((request, response) => response.end());
    t.after(() => receiver.close());
    const backend = new Imgpress({ baseUrl: `${baseUrl}/`, token: service.api_key });
    const { plans, presets, styles, users, webhook } = backend;

    await webhook.put({ url: await listen(receiver) });
    assert.notEqual((await webhook.get()).secret, (await webhook.rotateSecret()).secret);
    await plans.put("pro/1", { storage_limit: 1e9 });
    assert.ok((await all(plans.list({ limit: 1 }))).some((plan) => plan.name === "pro/1"));
    await presets.put("square", { width: 20, height: 20, fit: "cover" });
    assert.deepEqual(await all(presets.list()), [await presets.get("square")]);
    assert.equal((await presets.options("large")).width, 1920);
    await styles.put("teaser", { blur: 20 });
    assert.deepEqual(await all(styles.list()), [await styles.get("teaser")]);

    const externalId = "auth0|a/b?c#d%";
    const { id } = await users.create({ external_id: externalId });
    assert.equal((await users.put(externalId, { password: "pw" })).id, id);
    assert.equal((await users.update(id, { plan: "pro/1" })).storage_limit, 1e9);
    assert.equal((await users.get({ externalId })).id, id);
    assert.ok((await all(users.list({ limit: 2 }))).some((listed) => listed.id === service.user_id));
    await assert.rejects(async () => users.delete({ externalId: ".." }), { code: "invalid_request" });

    const owner = backend.with({ user: id });
    const { files, jobs, spaces, tokens } = owner;
    const space = await spaces.create({ name: "team", password: "pw" });
    assert.deepEqual([await spaces.update(space.id, { name: "van" })], await all(spaces.list()));
    assert.equal((await spaces.get(space.id)).name, "van");
    const job = await jobs.wait((await owner.submit(large, { preset: "square" })).job_id);
    const copy = await files.copy(job.file_id, { crop: { x: 0, y: 0, width: 5, height: 9 } });
    const plain = await owner.store(Buffer.from("text"), { filename: "a.txt" });
    await owner.upload(small, { idempotencyKey: "фото 1" });
    await owner.upload(small, { idempotencyKey: "фото 1" });
    await assert.rejects(owner.upload(Buffer.alloc(large.length)), { status: 415 });
    assert.deepEqual([copy.height, (await all(files.list({ limit: 1 }))).length], [9, 4]);
    assert.equal((await all(files.find({ id: [plain.id, copy.file_id] }))).length, 2);
    assert.deepEqual(await all(files.find({ id: [] })), []);
    assert.match((await files.update(copy.file_id, { visibility: "public" })).url, /\/public\//);
    assert.equal((await files.get(plain.id, { url_ttl_seconds: 60 })).size, 4);
    await files.delete(plain.id);
    assert.equal((await files.restore(plain.id)).deleted, null);
    await files.delete(plain.id, { purge: true });
    await assert.rejects(files.restore(plain.id), { status: 404 });
    const source = await owner.store(small, { filename: "a.png" });
    assert.equal((await files.attachSource(copy.file_id, source.id)).variants.source.size, small.length);
    assert.equal((await files.block(job.file_id, "Spam")).blocked.reason, "Spam");
    await assert.rejects(owner.upload(large), { code: "blocked", message: /Spam/ });
    assert.ok((await all(files.similar(job.file_id))).some((file) => file.blocked && file.distance === 0));
    assert.equal((await files.unblock(job.file_id)).blocked, null);
    await service.call("POST", `/project/users/${id}/uploads`, { filename: "a.png", size: 5 });
    const [unfinished] = await all(owner.uploads.list());
    await owner.uploads.cancel(unfinished.upload_id);
    assert.deepEqual([await all(owner.uploads.list()), (await tokens.me()).kind], [[], "api_key"]);
    assert.ok((await all(jobs.list({ status: "done" }))).length >= 3 && (await backend.stats()).queue);
    assert.deepEqual((await all(backend.keys.list())).map(Object.keys), [["id", "name"]]);
    const {
      items: [newest],
      next_cursor: cursor,
    } = await files.find({ limit: 1 }).page();
    const {
      items: [second],
    } = await files.find({ limit: 1, cursor }).page();
    assert.deepEqual(
      [newest.id, second.id],
      (await all(files.find())).slice(0, 2).map((file) => file.id),
    );
    const delivery = await eventually(async () => (await webhook.deliveries().next()).value.id);
    assert.equal((await webhook.resend(delivery)).id, delivery);

    const anonymous = new Imgpress({ baseUrl }).tokens;
    for (const [open, close] of [
      [() => tokens.create(), ({ jti }) => tokens.revoke(jti)],
      [() => tokens.createForSpace(space.id), () => tokens.revokeAllForSpace(space.id)],
      [
        () => anonymous.logInUser(service.user_login_key, { external_id: externalId, password: "pw" }),
        () => tokens.revokeAll(),
      ],
      [
        () => anonymous.logInSpace(service.space_login_key, { space_id: space.id, password: "pw" }),
        (_, client) => client.tokens.logOut(),
      ],
    ]) {
      const session = await open();
      const client = new Imgpress({ baseUrl, token: session.token });
      await client.files.find().next();
      await close(session, client);
      await assert.rejects(client.files.find().next(), { status: 401 });
    }
    await spaces.delete(space.id, { files: "delete" });
    await Promise.all([presets.delete("square"), styles.delete("teaser"), webhook.delete(), users.delete(id)]);

    const operations = Object.entries((await service.call("GET", "/openapi.json")).paths).flatMap(([path, item]) =>
      Object.entries(item).map(([method, { operationId }]) => ({ method: method.toUpperCase(), path, operationId })),
    );
    const wasCalled = ({ method, path }) => {
      const pattern = path.replace("{user_id}", "(ext/)?{}").replace(/{\w*}/g, "[^/]+");
      return requests.some((request) => new RegExp(`^${method} ${pattern}$`).test(request));
    };
    const uncalled = operations.filter(
      (it) => it.operationId && !it.operationId.endsWith("_by_external_id") && !wasCalled(it),
    );
    // A file's `url` gives its content.
    assert.deepEqual(
      uncalled.map((it) => it.operationId),
      ["health", "openapi", "get_content", "head_content"],
    );
  });

  test("a list goes on past an empty page", async (t) => {
    await newClient().store(small);
    let pages = 0;
    const client = await proxied(t, (request, forward) =>
      pages++ ? forward() : Response.json({ items: [], next_cursor: "" }),
    );
    assert.equal((await all(client.files.list())).length, 1);
  });

  test("imageUrl and srcset keep a private URL's signature", async () => {
    const { render_url, file_id } = await newClient().upload(small);
    async function size(url) {
      const png = Buffer.from(await (await fetch(url)).arrayBuffer());
      return `${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`;
    }
    assert.equal((await fetch(render_url.split("?")[0])).status, 403);
    assert.equal(await size(imageUrl(imageUrl(render_url, { w: 10 }), { w: 89.5, format: "png" })), "90x60");
    const set = srcset(render_url, [40, 80], { aspectRatio: 2, focus: { x: 0.5, y: 0 }, format: "png" });
    const candidates = set.split(",").map((candidate) => candidate.trim().split(" "));
    const sizes = await Promise.all(candidates.map(async ([url, width]) => `${await size(url)} ${width}`));
    assert.deepEqual(sizes, ["40x20 40w", "80x40 80w"]);
    const [card] = srcset(render_url, [900], { aspectRatio: 3, fit: "pad", bg: "#102030", format: "png" }).split(" ");
    assert.equal(await size(card), "900x300");
    const saved = imageUrl(render_url, { w: 900, enlarge: true, blur: 5, format: "png", download: "A & B" });
    assert.equal(await size(saved), "900x600");
    assert.match((await fetch(saved)).headers.get("content-disposition"), /^attachment;.*A%20%26%20B.png$/);
    assert.equal((await newClient().files.update(file_id, { focus: { x: 0.25, y: 1 } })).focus, "0.25,1");
    assert.throws(() => imageUrl(null), /no render_url/);
  });
});
