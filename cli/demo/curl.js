// Writes an upload as shell commands, to be run in the folder that holds the file.

import { session } from "./api.js";
import { needsDirectUpload } from "./transfer.js";

/** @import { Fields } from "./types.js" */

/** @param {string} text */
function shellQuote(text) {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/**
 * @param {File} file
 * @param {Fields} fields
 */
export function curlCommand(file, fields) {
  const user = location.origin + session.userPath;
  const curl = `curl -sS --fail-with-body -H ${shellQuote(`Authorization: Bearer ${session.token}`)}`;
  // Without the "./", curl would take a file named "-" to mean standard input.
  const path = `./${file.name}`;
  if (!needsDirectUpload(file)) {
    // curl parses the value of -F itself. The name is quoted because a comma or a semicolon would otherwise
    // end it.
    const image = `image=@"${path.replace(/["\\]/g, "\\$&")}"`;
    const options = Object.entries(fields).map(([name, value]) => `--form-string ${shellQuote(`${name}=${value}`)}`);
    return [curl, `-F ${shellQuote(image)}`, ...options, `${user}/images`].join(" \\\n  ");
  }
  const request = JSON.stringify({ filename: file.name, size: file.size, ...fields });
  /** @param {string} name */
  const reserved = (name) => `$(printf %s "$upload" | jq -r .${name})`;
  return [
    `upload=$(${curl} \\\n  -H 'Content-Type: application/json' -d ${shellQuote(request)} \\\n  ${user}/uploads)`,
    `curl -sS --fail-with-body --globoff -T ${shellQuote(path)} "${reserved("url")}"`,
    `${curl} \\\n  -X POST "${location.origin}/project/uploads/${reserved("upload_id")}/complete"`,
  ].join(" &&\n");
}
