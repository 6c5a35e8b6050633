// Works out which of a photo's pixels an upload needs, and at what scale.

import type { Api } from "../api.js";
import type { Fields, Rectangle } from "../options.js";
import { Presets } from "../resources/project.js";
import type { Jpeg } from "./jpeg.js";

/** The service looks for faces in a copy of a few hundred pixels a side, however small the outputs are. */
const MIN_LONGER_SIDE = 512;
/** Above this quality, the JPEG that is sent would be what limits the output. */
const MAX_QUALITY = 90;

/** Returns the options of the main output and of each variant, or nothing if one of them needs the file itself. */
export async function outputsOf(api: Api, fields: Fields): Promise<Fields[] | undefined> {
  const main = await withPreset(api, fields);
  const variants: unknown = typeof main.variants === "string" ? JSON.parse(main.variants) : main.variants;
  const outputs = [main];
  for (const variant of Object.values(variants ?? {})) outputs.push(await withPreset(api, variant));
  const needsFile = ({ format, quality }: Fields): boolean =>
    /png|keep/i.test(`${format} ${quality}`) || Number(quality) > MAX_QUALITY;
  return String(main.keep_source ?? false) !== "false" || outputs.some(needsFile) ? undefined : outputs;
}

/** The preset is read for each upload. An old copy of it could lose a source that is now to be kept. */
async function withPreset(api: Api, options: Fields): Promise<Fields> {
  const given = Object.entries(options).filter(([, value]) => String(value ?? "").trim() !== "");
  const fields: Fields = Object.fromEntries(given.map(([name, value]) => [name.trim().toLowerCase(), value]));
  return { ...(fields.preset ? await new Presets(api).options(String(fields.preset)) : {}), ...fields };
}

/** The part of the stored pixels that `crop` leaves, which is measured on the upright picture. */
export function storedArea(jpeg: Jpeg, crop: unknown): Rectangle {
  const { orientation } = jpeg;
  const sides = String(crop ?? "0,0,1e9,1e9").split(",", 5);
  // Anything but four plain numbers gives an area that is not a number, and is left to the service.
  const [x, y, width, height] = sides.map((side) => Math.round(sides.length === 4 && side.trim() ? +side : NaN));
  const upright = [[x!, width!] as const, [y!, height!] as const];
  const [across, down] = isTransposed(jpeg) ? upright.reverse() : upright;
  const cut = ([start, length]: readonly [number, number], whole: number, isMirrored: boolean): [number, number] => {
    const [first, end] = [Math.max(start, 0), Math.min(start + length, whole)];
    return [isMirrored ? whole - end : first, end - first];
  };
  const [left, storedWidth] = cut(across!, jpeg.width, [2, 3, 7, 8].includes(orientation));
  const [top, storedHeight] = cut(down!, jpeg.height, [3, 4, 6, 7].includes(orientation));
  return { x: left, y: top, width: storedWidth, height: storedHeight };
}

/** The least scale of `area` from which no output has to be enlarged. */
export function scaleFor(outputs: Fields[], jpeg: Jpeg, area: Rectangle): number {
  const isRotated = Number(outputs[0]!.rotate ?? 0) % 180 !== 0;
  const [width, height] = isTransposed(jpeg) === isRotated ? [area.width, area.height] : [area.height, area.width];
  const scales = outputs.map((output) => {
    const [across, down] = [Number(output.width ?? Infinity) / width, Number(output.height ?? Infinity) / height];
    return /cover/i.test(String(output.fit)) ? Math.max(across, down) : Math.min(across, down);
  });
  return Math.min(1, Math.max(MIN_LONGER_SIDE / Math.max(width, height), ...scales));
}

function isTransposed({ orientation }: Jpeg): boolean {
  return orientation >= 5 && orientation <= 8;
}
