import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";

import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

export const isFirefox = Boolean(process.env.FIREFOX);

/** Each new window would start these, which took a second of CPU in Chromium 156. */
const WINDOW_FEATURES = [
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "PreloadTopChromeWebUI",
  "InitialWebUI",
  "WebUIReloadButton",
  "SpareRendererForSitePerProcess",
];
/** Playwright disables these itself, but our `--disable-features` replaces its list. */
const PLAYWRIGHT_FEATURES = [
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsUpgrades",
  "MediaRouter",
  "OptimizationHints",
  "PaintHolding",
  "Translate",
];
const DISABLED_FEATURES = [...WINDOW_FEATURES, ...PLAYWRIGHT_FEATURES];

export function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  // In another locale, it cannot open a file whose name is not ASCII.
  const env = { ...process.env, LC_ALL: "C.UTF-8" };
  return chromium.launch({
    executablePath,
    env,
    args: ["--disable-gpu", "--disable-quic", `--disable-features=${DISABLED_FEATURES}`],
  });
}

/** Chromium, unless `FIREFOX` is the path of a Firefox. Playwright 1.65 and later cannot drive Debian's. */
export function launchBrowser() {
  return isFirefox ? firefox.launch({ channel: "moz-firefox", executablePath: process.env.FIREFOX }) : launchChromium();
}

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html).join(" ")}`),
    [],
  );
}

/** Gives a folder's files to the page's photo field, in order of name. */
export function pick(page, folder) {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  return page.locator("imgpress-upload input[type=file]").setInputFiles(paths.sort());
}

/** Uploads a folder's files on the demo page. Once all have ended, returns their rows in order of name. */
export function choose(page, folder) {
  return rowsAfter(page, readdirSync(folder).length, () => pick(page, folder));
}

/** Runs `action`, waits until `count` more uploads have ended, and returns their rows in the demo's results. */
export async function rowsAfter(page, count, action) {
  const rows = page.locator("#results > li");
  const earlier = await rows.count();
  await action();
  await rows.nth(earlier + count - 1).waitFor({ timeout: 60_000 });
  const names = (await rows.locator(".name").allTextContents()).slice(0, count);
  return names.toSorted().map((name) => rows.nth(names.indexOf(name)));
}

/** Drags with a real pointer, from the middle of `locator`. */
export async function drag(locator, across, down) {
  await locator.scrollIntoViewIfNeeded();
  const [{ mouse }, { x, y, width, height }] = [locator.page(), await locator.boundingBox()];
  await mouse.move(x + width / 2, y + height / 2);
  await mouse.down();
  await mouse.move(x + width / 2 + across, y + height / 2 + down, { steps: 6 });
  await mouse.up();
}
