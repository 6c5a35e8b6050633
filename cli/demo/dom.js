// Helpers for finding and filling elements. Text from users is set only through `textContent` and attributes,
// so that it can never be parsed as HTML.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new TypeError(`${selector} is not a ${type.name}`);
  return element;
}

/**
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} within
 */
export function setText(selector, text, within = document) {
  find(selector, HTMLElement, within).textContent = text;
}

/** @param {string} template The selector of a template that holds one list item. */
export function listItem(template) {
  return find("li", HTMLLIElement, document.importNode(find(template, HTMLTemplateElement).content, true));
}

/**
 * Copies text to the clipboard, and says so on the button. Safari allows that only during the click, so text that is
 * not ready yet is given as a promise.
 * @param {HTMLButtonElement} button
 * @param {string | Promise<string>} text
 */
export async function copyText(button, text) {
  const blob = Promise.resolve(text).then((ready) => new Blob([ready], { type: "text/plain" }));
  await Promise.all([blob, navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })])]);
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
}
