import { ImgpressError, type Style, type StyleOptions } from "imgpress";

import { undoing } from "../../service/changes.js";
import { stateOf } from "../../service/file-actions.js";
import { filesNamedIn } from "../../service/lookups.js";
import { isConfirmed } from "../../service/questions.js";
import { can, client } from "../../service/session.js";
import { formatFacts } from "../../ui/format.js";
import { asText, choicesOf, current, filledIn, type Setting } from "./setting.js";
import { StylePreview } from "./style-preview.js";

const DEFAULT_MARK = { position: "southeast", scale: 0.25, opacity: 0.6, margin: 0.02 };
const POSITIONS = "northwest north northeast west center east southwest south southeast tile".split(" ");

export const styles: Setting<Style> = {
  noun: "style",
  about: "A style is a watermark, a blur or a size limit that no edit of a URL removes.",
  list: (client) => client.styles.list({ limit: 200 }),
  describe: ({ max_width, max_height, blur, watermark }) =>
    formatFacts(
      watermark && `watermark (${watermark.position})`,
      blur && `blur ${blur}`,
      max_width && `up to ${max_width} wide`,
      max_height && `up to ${max_height} high`,
    ),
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

  maySave: ({ file_id }) => !file_id?.trim() || can("files:read"),

  // An old watermark's file may be gone, and what has been shown stays in caches, so a change has no undo.
  async save(name, { file_id: mark = "", position, scale, opacity, margin, ...look }, before) {
    const oldMark = before?.watermark?.file_id;
    const watermark = mark.trim() ? { file_id: await idOf(mark, oldMark), position, scale, opacity, margin } : null;
    const detail =
      "Every picture that has it changes within minutes, and browsers keep what they then see for a day." +
      (oldMark && oldMark !== watermark?.file_id ? " Its copy of the old watermark is lost." : "");
    if (before && !(await isConfirmed({ title: `Change the style “${name}”`, detail, action: "Change" }))) return;
    const saved = await client().styles.put(name, { ...filledIn<StyleOptions>(look), watermark } as StyleOptions);
    const undo = undoing(
      saved,
      () => current(styles, name),
      () => client().styles.delete(name),
    );
    return { message: `Saved the style “${name}”.`, undo: before ? undefined : undo };
  },

  async remove({ name }) {
    const detail = "Its copy of the watermark goes too, and URLs that were signed for it stop working.";
    if (!(await isConfirmed({ title: `Delete the style “${name}”`, detail, action: "Delete" }))) return;
    await client().styles.delete(name);
    return { message: `Deleted the style “${name}”.` };
  },
};

async function idOf(text: string, oldMark: string | undefined): Promise<string> {
  const [file] = await filesNamedIn(client(), text);
  if (file && stateOf(file) === "live") return file.id;
  const sentence =
    text === oldMark
      ? "Each save copies the watermark anew, and its file has been deleted or blocked. Restore that, or upload it again."
      : "No picture has that id or URL, except perhaps a deleted or blocked one.";
  throw new ImgpressError("not_found", sentence, { field: "file_id" });
}
