import { ImgpressError, type Plan } from "imgpress";

import { undoing } from "../../service/changes.js";
import { isConfirmed } from "../../service/questions.js";
import { client } from "../../service/session.js";
import { formatFacts } from "../../ui/format.js";
import { current, type Setting, type Values } from "./setting.js";
import { parseSize, sizeText } from "./sizes.js";

export const plans: Setting<Plan> = {
  noun: "plan",
  about: "A plan limits what each of its users may store. Lowering a limit deletes nothing.",
  list: (client) => client.plans.list({ limit: 200 }),
  describe: ({ storage_limit, max_file_size, allowed_mimes }) =>
    formatFacts(
      storage_limit === null ? "No storage limit" : sizeText(storage_limit),
      max_file_size !== null && `files up to ${sizeText(max_file_size)}`,
      allowed_mimes && (allowed_mimes.join(", ") || "no type allowed"),
    ),
  fields: [
    { name: "storage_limit", label: "Storage for each user", empty: "No limit" },
    { name: "max_file_size", label: "Largest file", empty: "No limit" },
    { name: "allowed_mimes", label: "Allowed types", empty: "Any", hint: "Such as image/*, application/pdf" },
  ],
  valuesOf: (plan) => ({
    storage_limit: plan?.storage_limit == null ? "" : sizeText(plan.storage_limit),
    max_file_size: plan?.max_file_size == null ? "" : sizeText(plan.max_file_size),
    allowed_mimes: plan?.allowed_mimes ? plan.allowed_mimes.join(", ") || "none" : "",
  }),

  async save(name, values, before) {
    const types = values.allowed_mimes.split(/[\s,;]+/).filter(Boolean);
    const limits = {
      storage_limit: sizeIn(values, "storage_limit"),
      max_file_size: sizeIn(values, "max_file_size"),
      allowed_mimes: types.length > 0 ? types.filter((type) => type.toLowerCase() !== "none") : null,
    };
    const detail = "A plan can be changed later, but not renamed or deleted.";
    if (!before && !(await isConfirmed({ title: `Create the plan “${name}”`, detail, action: "Create" }))) return;
    const saved = await client().plans.put(name, limits);
    const undo =
      before &&
      undoing(
        saved,
        () => current(plans, name),
        () => putBack(before),
      );
    return { message: `Saved the plan “${name}”.`, undo };
  },
};

function putBack({ name, ...limits }: Plan): Promise<Plan> {
  return client().plans.put(name, limits);
}

function sizeIn(values: Values, field: string): number | null {
  const size = values[field].trim() ? parseSize(values[field]) : null;
  if (typeof size === "string") throw new ImgpressError("invalid_request", size, { field });
  return size;
}
