import type { StoredFile } from "imgpress";
import type { ComponentChildren, VNode } from "preact";

import { FileHistory } from "./file-history.js";
import { FileImage } from "./file-image.js";
import { formatBytes, formatFacts } from "./format.js";
import { pictureLink } from "./links.js";

/** The whole picture shows, since what was reported may be at its edge. */
export function Tile({ file, children }: { file: StoredFile; children?: ComponentChildren }): VNode {
  const facts = [
    formatBytes(file.size),
    file.visibility,
    file.status !== "done" && file.status,
    file.expires_at && "draft",
  ];
  return (
    <li class="tile">
      <a href={pictureLink(file.id)} title={file.filename}>
        <span class="mount" aria-hidden="true">
          <FileImage file={file} render={{ w: 400, h: 400 }} />
        </span>
        <span class="name">{file.filename}</span>
      </a>
      <small>{formatFacts(...facts)}</small>
      {children}
      <FileHistory file={file} />
    </li>
  );
}
