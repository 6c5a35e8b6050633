// Reads and scales a decoded picture.

import { throwIfAborted } from "../abort.js";
import type { Rectangle } from "../options.js";

/** Rows of the result that are made at a time. Only the pixels behind them are copied, and the page runs in between. */
const STRIP_ROWS = 32;
const LOBES = 3;

export function newCanvas(width: number, height: number): OffscreenCanvasRenderingContext2D {
  return new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true })!;
}

/** To resist fingerprinting, some browsers give a page blank or random pixels. */
export function canReadPixels(): boolean {
  const canvas = newCanvas(4, 4);
  canvas.fillStyle = "#4080c0";
  canvas.fillRect(0, 0, 4, 4);
  return canvas.getImageData(0, 0, 4, 4).data.every((value, index) => Math.abs(value - 64 * ((index % 4) + 1)) < 4);
}

/** A decoder leaves mid-grey where a JPEG's data has run out, and the service refuses such a file. */
export function endsInGrey(picture: ImageBitmap): boolean {
  const canvas = newCanvas(1, 1);
  canvas.drawImage(picture, 1 - picture.width, 1 - picture.height);
  return canvas
    .getImageData(0, 0, 1, 1)
    .data.subarray(0, 3)
    .every((value) => Math.abs(value - 128) <= 1);
}

/** A screenshot or a chart is mostly flat, and has sharp edges. The thresholds are the service's. */
export function isGraphic(picture: ImageBitmap): boolean {
  const [{ width, height }, rows] = [picture, 128];
  const canvas = newCanvas(width, rows);
  for (let row = 0; row < rows; row++) {
    canvas.drawImage(picture, 0, Math.floor(((row + 0.5) * height) / rows), width, 1, 0, row, width, 1);
  }
  const { data } = canvas.getImageData(0, 0, width, rows);
  let [changes, edges] = [0, 0];
  const stepAt = (at: number): number => Math.abs(data[at]! - data[at - 4]!);
  for (let at = 4; at < data.length; at += 4) {
    const step = Math.max(stepAt(at), stepAt(at + 1), stepAt(at + 2));
    if (step > 0) changes++;
    if (step >= 48) edges++;
  }
  return changes <= 0.6 * width * rows && edges >= (width * rows) / 500 && edges >= changes / 20;
}

/**
 * Scales `area` to fill `target`, with the service's Lanczos filter. On three photos, Chromium's own scaling scored 1 to 7
 * points of SSIMULACRA2 lower.
 */
export async function resample(
  picture: ImageBitmap,
  area: Rectangle,
  target: OffscreenCanvasRenderingContext2D,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { width, height } = target.canvas;
  const [columns, rows] = [filters(area.width, width), filters(area.height, height)];
  const source = newCanvas(area.width, Math.ceil(((STRIP_ROWS + 2 * LOBES) * area.height) / height) + 2);
  for (let top = 0; top < height; top += STRIP_ROWS) {
    const strip = rows.slice(top, top + STRIP_ROWS);
    source.drawImage(picture, -area.x, -area.y - strip[0]!.first);
    const { data } = source.getImageData(0, 0, area.width, source.canvas.height);
    target.putImageData(convolve(data, area.width, columns, strip), 0, top);
    await nextTask();
    throwIfAborted(signal);
  }
}

/** For one pixel of the result: the first source pixel that it depends on, and the share of each from there on. */
interface Filter {
  first: number;
  weights: number[];
}

function filters(from: number, to: number): Filter[] {
  const step = from / to;
  const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));
  return Array.from({ length: to }, (_, index) => {
    const centre = (index + 0.5) * step - 0.5;
    const first = Math.max(0, Math.ceil(centre - LOBES * step));
    const length = Math.min(from - 1, Math.floor(centre + LOBES * step)) - first + 1;
    const distances = Array.from({ length }, (_, offset) => (first + offset - centre) / step);
    const weights = distances.map((distance) => sinc(distance) * sinc(distance / LOBES));
    const sum = weights.reduce((a, b) => a + b);
    return { first, weights: weights.map((weight) => weight / sum) };
  });
}

/** `source` starts at the first row that `rows` needs. */
function convolve(source: Uint8ClampedArray, sourceWidth: number, columns: Filter[], rows: Filter[]): ImageData {
  const result = new ImageData(columns.length, rows.length);
  const line = new Uint8ClampedArray(sourceWidth * 4);
  let to = 0;
  for (const { first, weights } of rows) {
    const start = (first - rows[0]!.first) * line.length;
    for (let at = 0; at < line.length; at += 4) mix(source, start + at, line.length, weights, line, at);
    for (const column of columns) mix(line, column.first * 4, 4, column.weights, result.data, 4 * to++);
  }
  return result;
}

/** Writes one pixel: the weighted sum of those that lie `stride` bytes apart. */
function mix(
  source: Uint8ClampedArray,
  from: number,
  stride: number,
  weights: number[],
  target: Uint8ClampedArray,
  to: number,
): void {
  let red = 0;
  let green = 0;
  let blue = 0;
  for (let tap = 0; tap < weights.length; tap++, from += stride) {
    red += weights[tap]! * source[from]!;
    green += weights[tap]! * source[from + 1]!;
    blue += weights[tap]! * source[from + 2]!;
  }
  target[to] = red;
  target[to + 1] = green;
  target[to + 2] = blue;
  target[to + 3] = 255;
}

/** A timer would wait a whole second in a tab that is not shown. */
function nextTask(): Promise<unknown> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(0);
  });
}
