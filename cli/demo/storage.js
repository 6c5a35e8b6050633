// Shows the user's storage: a meter, its recent history, and a choice of plans that are small enough to fill.

import { find, setText } from "./dom.js";
import { formatBytes } from "./format.js";
import { runUserAction } from "./notice.js";
import { backend, client, user } from "./session.js";

const MAX_READINGS = 40;

const plans = find("#plan", HTMLSelectElement);
/** @type {number[]} */
let readings = [];
let latestRefresh = 0;
let isSavingPlan = false;
let savedPlan = plans.value;

plans.addEventListener("change", () => runUserAction(savePlan));

/** Saves one choice at a time, since two requests at once could reach the server in either order. */
async function savePlan() {
  if (isSavingPlan) return;
  isSavingPlan = true;
  latestRefresh++;
  try {
    for (let plan = ""; plan !== plans.value;) {
      plan = plans.value;
      const limit = plans.selectedOptions[0].dataset.limit;
      if (limit) await backend().plans.put(plan, { storage_limit: Number(limit) });
      await backend().users.update(user, { plan });
      savedPlan = plan;
    }
  } finally {
    isSavingPlan = false;
    plans.value = savedPlan;
  }
  await refreshStorage();
}

export async function refreshStorage() {
  const refresh = ++latestRefresh;
  const { plan, storage_used: used, storage_limit: limit } = await client().users.get();
  // In both cases this answer may be out of date, and a newer one will follow.
  if (refresh !== latestRefresh || isSavingPlan) return;
  if (![...plans.options].some((option) => option.value === plan)) plans.add(new Option(plan, plan));
  // Setting it would disturb a list that is open.
  if (plan !== savedPlan) plans.value = savedPlan = plan;
  setText("#used", formatBytes(used));
  setText("#limit", limit === null ? "with no limit" : `of ${formatBytes(limit)}`);
  find("#quota", HTMLProgressElement).value = limit === null ? 0 : used / Math.max(limit, 1);
  if (used !== readings.at(-1)) readings = [...readings, used].slice(-MAX_READINGS);
  drawHistory();
}

/** The chart is scaled to its highest reading, so that a small change is visible even if the limit is gigabytes. */
function drawHistory() {
  find("#history", SVGElement).toggleAttribute("hidden", readings.length < 2);
  const peak = Math.max(...readings, 1);
  const steps = readings.map((used, index) => `V${97 - (92 * used) / peak} H${(101 * (index + 1)) / readings.length}`);
  // The shape's sides and bottom lie outside the SVG's visible area, so only its top edge shows as a line.
  find("#history-line", SVGPathElement).setAttribute("d", `M-1 110 ${steps.join(" ")} V110 Z`);
}
