// Builds elements. Nothing is parsed as HTML, so a file's name stays text and a strict Content Security Policy is met.

export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, children);
}

const ICONS = {
  add: "M12 15V4m-5 5 5-5 5 5M4 15v5h16v-5",
  earlier: "m14 6-6 6 6 6",
  later: "m10 6 6 6-6 6",
  crop: "M7 3v14h14M3 7h14v14",
  retry: "M19 12a7 7 0 1 1-3-5.7L19 8m0-4v4h-4",
  remove: "m7 7 10 10m0-10L7 17",
};

export function icon(name: keyof typeof ICONS): SVGElement {
  const shape = (tag: "svg" | "path"): SVGElement => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const path = fill(shape("path"), { d: ICONS[name] }, []);
  return fill(shape("svg"), { viewBox: "0 0 24 24", "aria-hidden": "true" }, [path]);
}

function fill<T extends Element>(element: T, attributes: Record<string, string>, children: (Node | string)[]): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A screen reader would repeat a live region whose text was set again. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}
