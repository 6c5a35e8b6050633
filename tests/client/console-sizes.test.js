// How the console reads and writes a plan's sizes.

import assert from "node:assert/strict";
import { test } from "node:test";

import { bundle } from "./support/package.js";
import { seeded } from "./support/pictures.js";
import { repository } from "./support/service.js";

const code = bundle(repository, 'export * from "./clients/console/src/screens/settings/sizes.ts";');
const { parseSize, sizeText } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

test("a size is read however it is typed, unless that is ambiguous", () => {
  for (const text of ["1.5 GB", " 1,5gb ", "1500 MB", "1 500 MB", "1.5G", "1,500,000 kB", "1.500.000.000 bytes"]) {
    assert.equal(parseSize(text), 1.5e9, text);
  }
  assert.deepEqual(["10 GiB", "0.125 GB", ".5 MB", "0", "7 B"].map(parseSize), [10 * 2 ** 30, 125e6, 5e5, 0, 7]);
  for (const text of ["1,500 MB", "1.500 GB", "1,000.5 MB", "500", "-1 GB", "GB", "5 XB", "1e3 MB", "99999 TB"]) {
    assert.equal(typeof parseSize(text), "string", text);
  }
});

test("any size is written so that it is read back exactly", () => {
  const random = seeded(31);
  for (let round = 0; round < 20_000; round++) {
    const unit = [10, 2][round % 2] ** Math.floor(random() * (round % 2 ? 36 : 11));
    const bytes = Math.floor(random() ** 3 * 90_000) * unit;
    assert.equal(parseSize(sizeText(bytes)), bytes, sizeText(bytes));
  }
  assert.deepEqual([10 * 2 ** 30, 1.5e9, 0].map(sizeText), ["10 GiB", "1.5 GB", "0 B"]);
});
