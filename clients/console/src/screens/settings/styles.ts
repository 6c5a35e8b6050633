import { ImgpressError, type Style, type StyleOptions } from "imgpress";

import { undoing } from "../../service/changes.js";
import { fileNamed } from "../../service/lookups.js";
import { client } from "../../service/session.js";
import { isConfirmed } from "../../ui/question.js";
import { asText, choicesOf, filledIn, type Setting } from "./setting.js";
import { StylePreview } from "./style-preview.js";

const DEFAULT_MARK = { position: "southeast", scale: 0.25, opacity: 0.6, margin: 0.02 };
const POSITIONS = "northwest north northeast west center east southwest south southeast tile".split(" ");

export const styles: Setting<Style> = {
  noun: "style",
  about: "A style is a watermark, a blur or a size limit that no edit of a URL removes.",
  list: (client) => client.styles.list({ limit: 200 }),
  describe: ({ max_width, max_height, blur, watermark }) =>
    [
      watermark && `watermark (${watermark.position})`,
      blur && `blur ${blur}`,
      max_width && `up to ${max_width} wide`,
      max_height && `up to ${max_height} high`,
    ]
      .filter(Boolean)
      .join(" · "),
  fields: [
    { name: "max_width", label: "Largest width", empty: "Any" },
    { name: "max_height", label: "Largest height", empty: "Any" },
    { name: "blur", label: "Blur", empty: "None, or 1 to 100" },
    { name: "file_id", label: "Watermark", empty: "None", hint: "The id or URL of a picture" },
    { name: "position", label: "Position", choices: choicesOf(...POSITIONS) },
    { name: "scale", label: "Scale", range: [0.01, 1] },
    { name: "opacity", label: "Opacity", range: [0.01, 1] },
    { name: "margin", label: "Margin", range: [0, 0.25] },
  ],
  valuesOf: (style) => asText({ ...style, ...(style?.watermark ?? DEFAULT_MARK), watermark: null }),
  Preview: StylePreview,

  // An old watermark's file may be gone, and what has been shown stays in caches, so a change has no undo.
  async save(name, { file_id: mark = "", position, scale, opacity, margin, ...look }, before) {
    const watermark = mark.trim() ? { file_id: await idOf(mark), position, scale, opacity, margin } : null;
    const detail = "Every picture that has it changes within minutes, and browsers keep what they then see for a day.";
    if (before && !(await isConfirmed({ title: `Change the style “${name}”`, detail, action: "Change" }))) return;
    await client().styles.put(name, { ...filledIn<StyleOptions>(look), watermark } as StyleOptions);
    return {
      message: `Saved the style “${name}”.`,
      undo: before ? undefined : undoing(() => client().styles.delete(name)),
    };
  },

  async remove({ name }) {
    const detail = "Its copy of the watermark goes too, and URLs that were signed for it stop working.";
    if (!(await isConfirmed({ title: `Delete the style “${name}”`, detail, action: "Delete" }))) return;
    await client().styles.delete(name);
    return { message: `Deleted the style “${name}”.` };
  },
};

async function idOf(text: string): Promise<string> {
  const file = await fileNamed(client(), text.trim());
  if (!file) throw new ImgpressError("not_found", "No picture has that id or URL.", { field: "file_id" });
  return file.id;
}
