// `srcset`, `imageProps` and the loader for Next.js.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { thumbHashToDataURL } from "thumbhash";

import { launchChromium } from "./support/browser.js";
import { installPackage } from "./support/package.js";
import { differenceBetween, landscape, seeded } from "./support/pictures.js";
import { repository, startService } from "./support/service.js";

let service, browser, client, imageProps, imageUrl, srcset, loader;

before(async () => {
  [service, browser] = await Promise.all([startService(), launchChromium()]);
  const [app, user] = await Promise.all([installPackage(service), service.newUser()]);
  client = new app.exports.Imgpress({ baseUrl: service.base_url, token: user.token, user: user.id });
  ({ imageProps, imageUrl, srcset } = app.exports);
  writeFileSync(join(app.folder, "next.js"), 'export * from "imgpress/next";');
  ({ loader } = await import(join(app.folder, "next.js")));
});
after(() => Promise.all([browser?.close(), service.stop()]));

async function renderedSize(url) {
  const response = await fetch(imageUrl(url, { format: "png" }));
  assert.deepEqual([response.status, response.redirected], [200, false], url);
  const png = Buffer.from(await response.arrayBuffer());
  return [png.readUInt32BE(16), png.readUInt32BE(20)];
}

const candidates = (set) => set.split(", ").map((candidate) => candidate.split(" "));

test("a 700 px photo fills a slot of 600 px on a dense screen", async () => {
  const job = await client.upload(landscape(700, 400));
  const page = await browser.newPage({ deviceScaleFactor: 2 });
  await page.goto(`${service.base_url}/health`);
  const shownWidth = async (properties) => {
    const image = document.body.appendChild(Object.assign(new Image(), properties));
    await image.decode();
    return Math.round(image.getBoundingClientRect().width);
  };
  assert.equal(await page.evaluate(shownWidth, { sizes: "600px", srcset: srcset(job, [320, 640, 1280]) }), 600);
  assert.equal(
    await page.evaluate(shownWidth, { sizes: "600px", srcset: srcset(job.render_url, [320, 640, 1280]) }),
    328,
  );
});

test("whatever is asked for, each candidate loads and has the width that it names", async () => {
  const random = seeded(3);
  const within = (least, most) => Math.round(least * (most / least) ** random());
  for (let round = 0; round < 12; round++) {
    const job = await client.upload(landscape(within(20, 400), within(20, 400)));
    const options = { aspectRatio: round % 3 ? within(20, 400) / 100 : undefined, fit: round % 2 ? "pad" : "cover" };
    const set = candidates(srcset(job, [9000, within(5, 300) + 0.5, within(5, 300)], options));
    for (const [url, named] of set) {
      const [width] = await renderedSize(url);
      assert.equal(`${width}w`, named, `${job.width} × ${job.height} at ${url}`);
    }
    assert.equal(new Set(set.map(([, named]) => named)).size, set.length);
  }
});

test("a style's limit counts too, in a public job, its file, and a private file that is read in the style", async () => {
  await service.call("PUT", "/project/styles/teaser", { max_height: 100 });
  const [shown, hidden] = await Promise.all(
    ["public", "private"].map((visibility) => client.upload(landscape(300, 200), { style: "teaser", visibility })),
  );
  const inStyle = await client.files.get(hidden.file_id, { style: "teaser" });
  for (const picture of [shown, await client.files.get(shown.file_id), inStyle]) {
    for (const enlarge of [undefined, true]) {
      const [[url, named]] = candidates(srcset(picture, [640], { enlarge }));
      assert.deepEqual([await renderedSize(url), named], [[150, 100], "150w"]);
    }
  }
  assert.match(srcset(hidden, [640]), / 300w$/);
});

test("a side over 4,096 is brought within the limit, and a shape is kept", async () => {
  const job = await client.upload(landscape(300, 200));
  assert.deepEqual(await renderedSize(imageUrl(job.render_url, { w: 5000, h: 100 })), [150, 100]);
  assert.deepEqual(await renderedSize(imageUrl(job.render_url, { w: 6000, h: 12000, fit: "cover" })), [100, 200]);
  assert.deepEqual(await renderedSize(loader({ src: job.render_url, width: 5000 })), [300, 200]);
  const [[url, named]] = candidates(srcset(job.render_url, [5000], { aspectRatio: 0.5 }));
  assert.deepEqual([await renderedSize(url), named], [[100, 200], "2048w"]);
  const [[tall, enlarged]] = candidates(srcset(await client.upload(landscape(10, 200)), [500], { enlarge: true }));
  assert.deepEqual([await renderedSize(tall), enlarged], [[205, 4096], "205w"]);
  assert.throws(() => imageProps({ render_url: job.render_url, width: null, height: null }), /no size/);
});

test("the loader keeps a private URL's signature, and the shape that its source has", async () => {
  const { render_url } = await client.upload(landscape(300, 200));
  const src = imageUrl(render_url, { w: 4, h: 5, fit: "cover" });
  assert.deepEqual(await renderedSize(loader({ src, width: 80, quality: 50 })), [80, 100]);
  assert.match(loader({ src, width: 80, quality: 50 }), /&q=50$/);
});

test("imageProps gives a shape, its sizes, and a preview like the reference decoder's", async () => {
  const page = await browser.newPage();
  await page.goto(`${service.base_url}/health`);
  const file = await client.files.get((await client.upload(landscape(1500, 1000))).file_id);
  const { src, srcSet, sizes, width, height } = imageProps(file, { width: 600, aspectRatio: 4 / 5 });
  assert.deepEqual([width, height, sizes], [600, 750, "(max-width: 600px) 100vw, 600px"]);
  assert.deepEqual(await renderedSize(src), [600, 750]);
  assert.deepEqual(
    candidates(srcSet).map(([, named]) => named),
    ["300w", "600w", "800w"],
  );
  assert.deepEqual([imageProps(file).width, imageProps(file).height], [1500, 1000]);

  for (const picture of [
    file,
    await client.upload(landscape(100, 260, 1)),
    await client.upload(landscape(90, 90, 2)),
  ]) {
    const [, preview] = /^url\((.*)\)/.exec(imageProps(picture).style.background);
    const reference = thumbHashToDataURL(Buffer.from(picture.placeholder, "base64"));
    assert.ok((await differenceBetween(page, preview, reference)) < 2);
  }
  const transparent = await client.upload(
    readFileSync(join(repository, "shared/imaging/tests/fixtures/alpha/straight.heic")),
  );
  assert.deepEqual(imageProps(transparent).style, {});
});
