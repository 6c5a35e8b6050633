// The form that holds an upload's options.

import { find } from "./dom.js";
import { ImgpressError } from "./imgpress.min.js";
import { showError } from "./notice.js";

/** @typedef {Record<string, string>} Fields */

const form = find("#options", HTMLFormElement);
const message = find("#field-error", HTMLElement);

form.addEventListener("input", clearFieldError);

/** @returns {Fields} */
export function readOptions() {
  clearFieldError();
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(fields.filter(([, value]) => value));
}

/**
 * Shows an error beside the field that it names, if this form has that field.
 * @param {unknown} error
 */
export function showFieldError(error) {
  const field = error instanceof ImgpressError && error.field && form.elements.namedItem(error.field);
  if (!(field instanceof HTMLElement)) return;
  clearFieldError();
  field.ariaInvalid = "true";
  field.setAttribute("aria-errormessage", message.id);
  field.closest("details")?.toggleAttribute("open", true);
  field.closest("label")?.after(message);
  showError(error, message);
  field.focus();
  message.scrollIntoView({ block: "center" });
}

function clearFieldError() {
  message.hidden = true;
  for (const field of form.elements) field.ariaInvalid = null;
}
