// Takes the manual's picture of the console: `tests/client/run tests/client/console-screenshot.js`.

import { launchChromium } from "./support/browser.js";
import { newProject, signIn } from "./support/console.js";
import { landscape } from "./support/pictures.js";
import { startService } from "./support/service.js";

const [service, browser] = await Promise.all([startService(), launchChromium()]);
try {
  const project = await newProject(service, "listings");
  const labels = {
    owner: "customer-42",
    tags: ["holiday", "hills"],
    folder: "trips/alps",
    external_id: "listing-7/cover",
  };
  const options = { visibility: "public", focus: "0.68,0.36", variants: { small: { width: 200 } } };
  const page = await browser.newPage({ viewport: { width: 1500, height: 800 } });
  // A JPEG, as a camera would give: an uncompressed PNG would flatter the saving.
  await page.goto(`file://${service.folder({ "a.png": landscape(1500, 800) })}/a.png`);
  const image = await page.screenshot({ type: "jpeg", quality: 95 });
  const file = await project.upload("sunset.jpg", { image, ...labels, ...options });

  await page.setViewportSize({ width: 1248, height: 892 });
  await signIn(page, `${service.base_url}/console/pictures/${file.id}`, project.key);
  await page.waitForTimeout(3000);
  await page.screenshot({ path: "docs/console.png" });
} finally {
  await Promise.all([browser.close(), service.stop()]);
}
