// Takes the README's picture: `node tests/client/screenshot.js docs/demo.png [WIDTH] [light|dark]`.

import { choose, launchChromium } from "./support/browser.js";
import { landscape } from "./support/pictures.js";
import { startService } from "./support/service.js";

const [path, width = 1248, colorScheme = "light"] = process.argv.slice(2);
const [service, browser] = await Promise.all([startService(), launchChromium()]);
try {
  const page = await browser.newPage({ colorScheme });
  page.setDefaultTimeout(120_000);

  // A JPEG, as a camera would give: an uncompressed PNG would flatter the saving.
  await page.setViewportSize({ width: 1920, height: 840 });
  await page.goto(`file://${service.folder({ "a.png": landscape(1920, 840) })}/a.png`);
  const photo = await page.screenshot({ type: "jpeg", quality: 95 });

  await page.setViewportSize({ width: Number(width), height: 720 });
  await page.goto(service.base_url);
  await page.getByText("0 B", { exact: true }).waitFor();
  await page.getByLabel("Limit").selectOption("5 MB");
  await page.getByText("1920 wide").click();
  await choose(page, service.folder({ "sunset.jpg": photo }));
  await page.waitForTimeout(1000);
  await page.screenshot({ path, fullPage: true });
} finally {
  await Promise.all([browser.close(), service.stop()]);
}
