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
 * @param {unknown} error
 * @param {HTMLElement} place
 */
export function showError(error, place = find("#notice", HTMLElement)) {
  place.textContent = error instanceof Error ? error.message : String(error);
  place.hidden = false;
}

/**
 * Runs something that the user asked for. If it fails, the error is shown at the top of the page.
 * @param {() => Promise<unknown>} action
 */
export function runUserAction(action) {
  const notice = find("#notice", HTMLElement);
  notice.hidden = true;
  action().catch((error) => {
    showError(error);
    notice.scrollIntoView({ block: "nearest" });
  });
}
