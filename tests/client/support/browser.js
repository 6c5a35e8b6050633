import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";

import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Uploads a folder's files through the demo's file picker. Once all have ended, returns their rows in order of name. */
export async function choose(page, folder) {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  return rowsAfter(page, paths.length, () => page.locator("#picker").setInputFiles(paths.sort()));
}

/** Runs `action`, waits until `count` more uploads have ended, and returns their rows in the demo's list. */
export async function rowsAfter(page, count, action) {
  const ended = page.locator("#uploads .status", { hasText: /done|failed|deleted/ });
  const earlier = await ended.count();
  await action();
  await ended.nth(earlier + count - 1).waitFor({ timeout: 60_000 });
  return (await page.locator("#uploads > li").all()).slice(0, count);
}
