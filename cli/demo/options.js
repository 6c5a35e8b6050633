// The form that holds an upload's options.

import { find } from "./dom.js";
import { ImgpressError } from "./imgpress.min.js";
import { showError } from "./notice.js";

/** @import { PhotoState, SubmitOptions } from "./imgpress.min.js" */

const form = find("#options", HTMLFormElement);
const message = find("#field-error", HTMLElement);

form.addEventListener("input", clearFieldError);

/** @returns {SubmitOptions} */
export function readOptions() {
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(fields.filter(([, value]) => value));
}

/** @param {unknown} error */
export function fieldAtFault(error) {
  const field = error instanceof ImgpressError && error.field && form.elements.namedItem(error.field);
  return field instanceof HTMLElement ? field : undefined;
}

/**
 * Shows an error beside the field that it names. It leaves the focus alone, since errors arrive while the user types.
 * @param {PhotoState} photo
 */
export function showFieldError({ error, options }) {
  const field = fieldAtFault(error);
  if (!field || field.ariaInvalid) return;
  // The value may have been corrected since the file was added.
  const name = field.getAttribute("name") ?? "";
  if (Reflect.get(options, name) !== Reflect.get(readOptions(), name)) return;
  clearFieldError();
  field.ariaInvalid = "true";
  field.setAttribute("aria-errormessage", message.id);
  field.closest("details")?.toggleAttribute("open", true);
  field.closest("label")?.after(message);
  showError(error, message);
  message.scrollIntoView({ block: "nearest" });
}

function clearFieldError() {
  message.hidden = true;
  for (const field of form.elements) field.ariaInvalid = null;
}
