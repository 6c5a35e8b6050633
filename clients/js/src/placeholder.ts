// Draws a file's `placeholder`, which is a ThumbHash: the lowest cosine frequencies of its brightness and of two hues.

/** The pixels along the longer side. The browser smooths them as it enlarges them. */
const SIDE = 16;

/** Returns a data URL. A picture with transparency has none, since the preview would show through it for good. */
export function placeholderUrl(placeholder: string, aspectRatio: number): string | undefined {
  const bytes = atob(placeholder);
  let position = 0;
  const take = (bits: number): number => {
    let value = 0;
    for (let bit = 0; bit < bits; bit++, position++) {
      value |= ((bytes.charCodeAt(position >> 3) >> (position & 7)) & 1) << bit;
    }
    return value;
  };
  const [lightMean, yellowMean, redMean] = [take(6) / 63, take(6) / 31.5 - 1, take(6) / 31.5 - 1];
  const [lightScale, hasAlpha, fewerWaves] = [take(5) / 31, take(1), Math.max(3, take(3))];
  const [yellowScale, redScale, isLandscape] = [take(6) / 63, take(6) / 63, take(1)];
  if (hasAlpha) return undefined;

  /** Reads one channel's waves. The result gives its value at a point, whose coordinates run from 0 to 1. */
  const channel = (mean: number, scale: number, across: number, down: number): ((x: number, y: number) => number) => {
    const waves: [u: number, v: number, amplitude: number][] = [];
    for (let v = 0; v < down; v++) {
      for (let u = v ? 0 : 1; u * down < across * (down - v); u++) waves.push([u, v, (take(4) / 7.5 - 1) * scale * 2]);
    }
    const cos = (halfTurns: number): number => Math.cos(Math.PI * halfTurns);
    return (x, y) => waves.reduce((sum, [u, v, amplitude]) => sum + amplitude * cos(u * x) * cos(v * y), mean);
  };
  const light = channel(lightMean, lightScale, isLandscape ? 7 : fewerWaves, isLandscape ? fewerWaves : 7);
  // The format asks for a quarter more saturation, to make up for its rounding.
  const [yellow, red] = [channel(yellowMean, yellowScale * 1.25, 3, 3), channel(redMean, redScale * 1.25, 3, 3)];

  const side = (share: number): number => Math.ceil(SIDE * Math.min(1, share));
  return bmpUrl(side(aspectRatio), side(1 / aspectRatio), (x, y) => {
    const [l, p, q] = [light(x, y), yellow(x, y), red(x, y)];
    return [l - (2 * p) / 3, l + p / 3 - q / 2, l + p / 3 + q / 2];
  });
}

/** BMP needs neither compression nor a checksum. `colourAt` gives blue, green and red, from 0 to 1. */
function bmpUrl(width: number, height: number, colourAt: (x: number, y: number) => number[]): string {
  const [HEADER_BYTES, INFO_BYTES, ONE_PLANE_OF_24_BITS] = [54, 40, 0x180001];
  const rowBytes = Math.ceil((width * 3) / 4) * 4;
  const file = new Uint8ClampedArray(HEADER_BYTES + rowBytes * height);
  file.set([0x42, 0x4d]);
  const fields = [file.length, 0, HEADER_BYTES, INFO_BYTES, width, height, ONE_PLANE_OF_24_BITS];
  fields.forEach((field, index) => new DataView(file.buffer).setUint32(2 + 4 * index, field, true));
  for (let row = 0; row < height; row++) {
    for (let column = 0; column < width; column++) {
      // The bottom row comes first.
      const colour = colourAt((column + 0.5) / width, 1 - (row + 0.5) / height).map((share) => share * 255);
      file.set(colour, HEADER_BYTES + row * rowBytes + column * 3);
    }
  }
  return `data:image/bmp;base64,${btoa(String.fromCharCode(...file))}`;
}
