// Uploads each photo on the demo page over a slow link, without `shrink` and with it. For shrinking.py.
// Usage: node shrink.js FOLDER PHOTO... It saves the results in FOLDER, and prints a line of JSON for each photo.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { choose, launchChromium } from "../../client/support/browser.js";
import { landscape } from "../../client/support/pictures.js";
import { startService } from "../../client/support/service.js";

const LINK = { offline: false, latency: 50, uploadThroughput: 2e6 / 8, downloadThroughput: 10e6 / 8 };

function timeUpload(field) {
  return new Promise((resolve, reject) => {
    const times = {};
    field.shadowRoot.addEventListener("change", () => (times.chosen = performance.now()), { capture: true });
    field.addEventListener("status", ({ detail: { status, job, error } }) => {
      if (status === "failed") reject(error);
      if (status === "done") resolve({ seconds: (performance.now() - times.chosen) / 1000, job });
    });
  });
}

const [folder, ...photos] = process.argv.slice(2);
const [service, browser] = await Promise.all([startService(), launchChromium()]);
try {
  // The service's first upload is slow.
  const page = await browser.newPage();
  await page.goto(service.base_url);
  await choose(page, service.folder({ "first.png": landscape(300, 200) }));
  await page.close();

  for (const photo of photos) {
    const runs = [];
    for (const shrinks of [false, true]) {
      const page = await browser.newPage();
      await page.goto(service.base_url);
      await page.getByText("1920 wide").click();
      await page.getByLabel("Shrink").setChecked(shrinks);
      await (await page.context().newCDPSession(page)).send("Network.emulateNetworkConditions", LINK);
      const timing = (await page.$("imgpress-upload")).evaluate(timeUpload);
      await page.locator("input[type=file]").setInputFiles(photo);
      const { seconds, job } = await timing;
      await page.close();
      const output = join(folder, `${job.job_id}.webp`);
      writeFileSync(output, Buffer.from(await (await fetch(job.url)).arrayBuffer()));
      runs.push({ seconds, sent: job.original_size, output });
      await service.call("DELETE", `/project/files/${job.file_id}`);
    }
    console.log(JSON.stringify(runs));
  }
} finally {
  await Promise.all([browser.close(), service.stop()]);
}
