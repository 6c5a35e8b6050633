// Test pictures, drawn here so that the repository holds nobody's photos.

import { crc32, deflateSync } from "node:zlib";

const SKIES = [
  { top: [38, 52, 112], horizon: [255, 168, 108], land: [24, 22, 52] },
  { top: [52, 122, 196], horizon: [214, 234, 236], land: [10, 52, 44] },
  { top: [92, 48, 116], horizon: [252, 150, 150], land: [44, 16, 48] },
];

/** Hills in haze, with a camera's grain: a PNG of three bytes a pixel that differs with `seed`. */
export function landscape(width, height, seed = 0) {
  const { top, horizon, land } = SKIES[seed % SKIES.length];
  const ridges = [0, 1, 2, 3, 4, 5].map((layer) =>
    Float32Array.from({ length: width }, (_, x) => 0.46 + layer * 0.085 + ridge(x / width, seed * 7 + layer) * 0.11),
  );
  const rows = Buffer.alloc(height * (1 + width * 3));
  for (let y = 0, at = 1; y < height; y++, at++) {
    const down = y / height;
    for (let x = 0; x < width; x++) {
      const sun = Math.hypot((x / width - 0.68) * (width / height), down - 0.36);
      const glow = 0.5 * Math.exp(-sun * 6);
      const disc = clamp((0.045 - sun) * 250);
      const grain = (hash(y * width + x + seed) - 0.5) * 7;
      for (let channel = 0; channel < 3; channel++) {
        let value = mix(mix(top[channel], horizon[channel], clamp(down * 2.1)), 250 - channel * 16, clamp(glow + disc));
        for (let layer = 0; layer < ridges.length; layer++) {
          const below = down - ridges[layer][x];
          if (below < 0) continue;
          const haze = mix(horizon[channel], top[channel], 0.15 + layer * 0.14);
          const hill = mix(haze, land[channel], clamp(0.2 + layer * 0.17 - below * 0.9));
          value = mix(value, hill, clamp(below * height));
        }
        rows[at++] = clamp((value + grain) / 255) * 255;
      }
    }
  }
  return png(width, height, rows);
}

/** The mean difference of two pictures' samples, from 0 to 255, once `page` has brought the second to the first's size. */
export function differenceBetween(page, ...urls) {
  return page.evaluate(async (urls) => {
    const pictures = await Promise.all(urls.map(async (url) => createImageBitmap(await (await fetch(url)).blob())));
    const [{ width, height }] = pictures;
    const [first, second] = pictures.map((picture) => {
      const canvas = new OffscreenCanvas(width, height).getContext("2d");
      canvas.drawImage(picture, 0, 0, width, height);
      return canvas.getImageData(0, 0, width, height).data;
    });
    return first.reduce((sum, sample, index) => sum + Math.abs(sample - second[index]), 0) / (width * height * 3);
  }, urls);
}

/** Like `Math.random`, but the same on every run. */
export function seeded(seed) {
  let count = seed * 1e6;
  return () => hash(++count);
}

function ridge(across, seed) {
  let sum = 0;
  for (let octave = 0; octave < 8; octave++) {
    const position = across * 3 * 2 ** octave;
    const knot = (offset) => hash(Math.floor(position) + offset + seed * 10007 + octave * 1009) - 0.5;
    sum += mix(knot(0), knot(1), position % 1) / 1.9 ** octave;
  }
  return sum;
}

function hash(number) {
  const mixed = Math.imul(number ^ (number >>> 15), 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0) / 2 ** 32;
}

const mix = (from, to, share) => from + (to - from) * share;
const clamp = (share) => Math.min(1, Math.max(0, share));

function png(width, height, rows) {
  const word = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const chunk = (name, ...data) => {
    const body = Buffer.concat([Buffer.from(name), ...data]);
    return [word(body.length - 4), body, word(crc32(body))];
  };
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    ...chunk("IHDR", word(width), word(height), Buffer.from([8, 2, 0, 0, 0])),
    ...chunk("IDAT", deflateSync(rows, { level: 0 })),
    ...chunk("IEND"),
  ]);
}
