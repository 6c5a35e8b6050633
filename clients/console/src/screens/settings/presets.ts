import type { Preset, PresetOptions } from "imgpress";

import { undoing } from "../../service/changes.js";
import { client } from "../../service/session.js";
import { asText, choicesOf, current, filledIn, type Setting } from "./setting.js";

const YES_OR_NO = { true: "Yes", false: "No" };

export const presets: Setting<Preset> = {
  noun: "preset",
  about: "A preset is a name for some upload fields. A change affects only later uploads.",
  list: (client) => client.presets.list({ limit: 200 }),
  describe: (preset) =>
    Object.entries(
      asText({ ...preset, name: null, variants: preset.variants && Object.keys(preset.variants).join(", ") }),
    )
      .map((pair) => pair.join(" "))
      .join(" · "),
  fields: [
    { name: "width", label: "Width", empty: "Any" },
    { name: "height", label: "Height", empty: "Any" },
    { name: "fit", label: "Fit", empty: "Default", choices: choicesOf("inside", "cover", "pad") },
    { name: "focus", label: "Focus", empty: "x,y or auto" },
    { name: "format", label: "Format", empty: "Default", choices: choicesOf("webp", "avif", "jpeg", "png") },
    { name: "quality", label: "Quality", empty: "1 to 100, auto or keep" },
    { name: "bg", label: "Background", empty: "RRGGBB or blur" },
    { name: "style", label: "Style", empty: "None" },
    { name: "visibility", label: "Visibility", empty: "Default", choices: choicesOf("private", "public") },
    { name: "expires_in", label: "Seconds as a draft", empty: "Not a draft" },
    { name: "keep_source", label: "Keep the original", empty: "Default", choices: YES_OR_NO },
    { name: "keep_copyright", label: "Keep the copyright", empty: "Default", choices: YES_OR_NO },
    { name: "variants", label: "Variants, as JSON", empty: '{"small": {"width": 200}}', isLong: true },
  ],
  valuesOf: asText,

  async save(name, values, before) {
    const saved = await client().presets.put(name, filledIn<PresetOptions>(values));
    const revert = (): Promise<unknown> => (before ? putBack(before) : client().presets.delete(name));
    return { message: `Saved the preset “${name}”.`, undo: undoing(saved, () => current(presets, name), revert) };
  },

  async remove({ name }) {
    const read = (): Promise<Preset | undefined> => current(presets, name);
    const before = await read();
    await client().presets.delete(name);
    return {
      message: `Deleted the preset “${name}”.`,
      undo: before && undoing(undefined, read, () => putBack(before)),
    };
  },
};

function putBack({ name, ...options }: Preset): Promise<Preset> {
  return client().presets.put(name, options);
}
