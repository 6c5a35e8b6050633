// Scales a JPEG photo down in the browser, to what its upload needs.
//
// The browser sees only the stored pixels, so it neither turns them nor converts their colours. The smaller picture then gets
// the original's metadata, and the service reads its orientation, colours, capture time and rights as it would have.

import { throwIfAborted } from "../abort.js";
import type { Api } from "../api.js";
import { ImgpressError } from "../error.js";
import type { Fields, Upload } from "../options.js";
import { readJpeg, START_OF_IMAGE } from "./jpeg.js";
import { outputsOf, scaleFor, storedArea } from "./needs.js";
import { canReadPixels, endsInGrey, isGraphic, newCanvas, resample } from "./pixels.js";

/** A smaller file is sent in about the time that it takes to shrink. */
const MIN_BYTES = 200_000;
/** A guess at what a phone can decode without closing the page. It has not been measured. */
const [MAX_BYTES, MAX_PIXELS] = [64e6, 64e6];
/** This is assumed to be the largest canvas that iOS allows. */
const MAX_CANVAS_PIXELS = 4096 * 4096;
/** At this quality the most detailed photo measured lost 2.7 points of SSIMULACRA2, and the target is at most 3. */
const QUALITY = 0.93;
/** Encoding twice costs some quality, so it must leave at most this share of the pixels and of the bytes. */
const MAX_SHARE = 0.75;

/** Photos take turns, so that only one is decoded at a time. */
let lastTurn: Promise<unknown> = Promise.resolve();

/** Returns a smaller upload that gives the same pictures, or else `upload` itself. */
export async function shrink(api: Api, upload: Upload): Promise<Upload> {
  const { signal } = api.settings;
  const { blob, fields } = upload;
  if (blob.size < MIN_BYTES || blob.size > MAX_BYTES) return upload;
  try {
    const outputs = await outputsOf(api, fields);
    if (!outputs || !canReadPixels()) return upload;
    const turn = lastTurn.then(() => smallerJpeg(blob, outputs, signal));
    lastTurn = turn.catch(() => {});
    const smaller = await turn;
    if (!smaller || smaller.size > blob.size * MAX_SHARE) return upload;
    // The crop has been made.
    const others = Object.entries(fields).filter(([name]) => !/^\s*crop\s*$/i.test(name));
    return { blob: smaller, fields: Object.fromEntries(others) };
  } catch (error) {
    throwIfAborted(signal);
    // Sending the original after an outage would make a later try with the same idempotency key a different request.
    if (error instanceof ImgpressError && ["network_error", "unavailable", "rate_limited"].includes(error.code))
      throw error;
    // If the file or an option is at fault, the service says how.
    return upload;
  }
}

async function smallerJpeg(blob: Blob, outputs: Fields[], signal: AbortSignal | undefined): Promise<Blob | undefined> {
  throwIfAborted(signal);
  const jpeg = readJpeg(new Uint8Array(await blob.arrayBuffer()));
  const area = storedArea(jpeg, outputs[0]!.crop);
  const scale = scaleFor(outputs, jpeg, area);
  const [width, height] = [Math.round(area.width * scale), Math.round(area.height * scale)];
  const [before, after] = [jpeg.width * jpeg.height, width * height];
  const isPossible = Math.min(area.width, area.height, width, height) > 0 && before <= MAX_PIXELS;
  if (!(isPossible && after <= Math.min(before * MAX_SHARE, MAX_CANVAS_PIXELS))) return undefined;

  const target = newCanvas(width, height);
  // Firefox refuses to decode the blob while it is made of these parts, so they are joined into one.
  const joined = new Blob([await jpegFile(jpeg.picture).arrayBuffer()], { type: "image/jpeg" });
  const picture = await createImageBitmap(joined, { colorSpaceConversion: "none" });
  try {
    if (picture.width !== jpeg.width || endsInGrey(picture) || isGraphic(picture)) return undefined;
    await resample(picture, area, target, signal);
  } finally {
    picture.close();
  }
  const encoded = await target.canvas.convertToBlob({ type: "image/jpeg", quality: QUALITY });
  return jpegFile([...jpeg.metadata, ...readJpeg(new Uint8Array(await encoded.arrayBuffer())).picture]);
}

function jpegFile(parts: BlobPart[]): Blob {
  return new Blob([START_OF_IMAGE, ...parts], { type: "image/jpeg" });
}
