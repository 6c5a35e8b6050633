// Writes an upload as shell commands, to be run in the folder that holds the file.

import { MAX_MULTIPART_BYTES } from "./imgpress.min.js";
import { newToken, user } from "./session.js";

/** @import { SubmitOptions } from "./imgpress.min.js" */

/** @param {string} text */
function shellQuote(text) {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/**
 * The commands get a token of their own, since the page's may have expired.
 * @param {File} file
 * @param {SubmitOptions} options
 */
export async function curlCommand(file, options) {
  const crop = options.crop && Object.values(options.crop).join();
  const given = Object.entries({ ...options, crop, shrink: undefined }).filter(([, value]) => value);
  const owner = `${location.origin}/project/users/${user}`;
  const curl = `curl -sS --fail-with-body -H ${shellQuote(`Authorization: Bearer ${await newToken()}`)}`;
  // Without the "./", curl would take a file named "-" to mean standard input.
  const path = `./${file.name}`;
  if (file.size <= MAX_MULTIPART_BYTES) {
    // curl parses the value of -F itself. The name is quoted because a comma or a semicolon would otherwise
    // end it.
    const image = `image=@"${path.replace(/["\\]/g, "\\$&")}"`;
    const parts = given.map(([name, value]) => `--form-string ${shellQuote(`${name}=${value}`)}`);
    return [curl, `-F ${shellQuote(image)}`, ...parts, `${owner}/images`].join(" \\\n  ");
  }
  const request = JSON.stringify({ filename: file.name, size: file.size, ...Object.fromEntries(given) });
  /** @param {string} name */
  const reserved = (name) => `$(printf %s "$upload" | jq -r .${name})`;
  return [
    // A refusal's sentence is in the variable, and would otherwise go unseen.
    `{ upload=$(${curl} \\\n  -H 'Content-Type: application/json' -d ${shellQuote(request)} \\\n  ${owner}/uploads) || { printf '%s\\n' "$upload"; false; }; }`,
    `curl -sS --fail-with-body --globoff -T ${shellQuote(path)} "${reserved("url")}"`,
    `${curl} \\\n  -X POST "${location.origin}/project/uploads/${reserved("upload_id")}/complete"`,
  ].join(" &&\n");
}
