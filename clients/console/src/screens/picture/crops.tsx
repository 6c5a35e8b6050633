import type { Point, StoredFile } from "imgpress";
import type { VNode } from "preact";

import { FileImage, LARGE } from "../../ui/file-image.js";

const CROPS = [
  { name: "Square", w: 320, h: 320 },
  { name: "Portrait", w: 256, h: 320 },
  { name: "Story", w: 180, h: 320 },
  { name: "Card", w: 610, h: 320 },
];

interface Props {
  file: StoredFile;
  /** Undefined if the crops follow faces. */
  point?: Point;
  isSaved: boolean;
}

/** A saved focus is shown by real renders. Any other is cropped here, which is instant and works for a styled picture too. */
export function Crops({ file, point, isSaved }: Props): VNode {
  const shape = (file.width ?? 1) / (file.height ?? 1);
  return (
    <div class="crops">
      {CROPS.map(({ name, w, h }) => (
        <figure key={name} style={{ "--crop": String(w / h) }}>
          <FileImage
            // If a render fails, the stored picture is cropped here instead. That needs a point, so with none it is left out.
            file={point ? file : { ...file, url: null }}
            render={isSaved ? { w, h, fit: "cover" } : LARGE}
            style={point && { objectPosition: `${offset(point.x, w / h / shape)} ${offset(point.y, shape / (w / h))}` }}
          />
          <figcaption>{name}</figcaption>
        </figure>
      ))}
    </div>
  );
}

/** The `object-position` along one axis that brings `focus` nearest the middle of a crop, which shows the share `shown`. */
function offset(focus: number, shown: number): string {
  return `${shown >= 1 ? 50 : Math.min(Math.max((focus - shown / 2) / (1 - shown), 0), 1) * 100}%`;
}
