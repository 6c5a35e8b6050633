// The geometry of a crop's frame, in pixels of the picture as it is shown.

import type { Point, Rectangle } from "../index.js";

export type Size = Pick<Rectangle, "width" | "height">;

/** The frame's shorter side, as a share of the picture's. A smaller one could not be held. */
const MIN_SHARE = 0.05;

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

/** The largest frame of that shape, in the middle. */
export function widest(picture: Size, aspectRatio?: number): Rectangle {
  const ratio = aspectRatio ?? picture.width / picture.height;
  const width = Math.min(picture.width, picture.height * ratio);
  const height = width / ratio;
  return { x: (picture.width - width) / 2, y: (picture.height - height) / 2, width, height };
}

/** The frame at `x` and `y`, or as near as the picture allows. */
export function moved({ width, height }: Size, { x, y }: Point, picture: Size): Rectangle {
  return { x: clamp(x, 0, picture.width - width), y: clamp(y, 0, picture.height - height), width, height };
}

/** The frame with one corner at `to`, and the opposite one where it was. `corner` has 0 for left or top, and else 1. */
export function resized(frame: Rectangle, corner: Point, to: Point, picture: Size, aspectRatio?: number): Rectangle {
  const anchor = { x: frame.x + (1 - corner.x) * frame.width, y: frame.y + (1 - corner.y) * frame.height };
  const [roomAcross, wantedWidth] = corner.x
    ? [picture.width - anchor.x, to.x - anchor.x]
    : [anchor.x, anchor.x - to.x];
  const [roomDown, wantedHeight] = corner.y
    ? [picture.height - anchor.y, to.y - anchor.y]
    : [anchor.y, anchor.y - to.y];
  const least = Math.max(1, MIN_SHARE * Math.min(picture.width, picture.height));
  let [width, height] = [clamp(wantedWidth, least, roomAcross), clamp(wantedHeight, least, roomDown)];
  if (aspectRatio) {
    const between = (wantedWidth + wantedHeight * aspectRatio) / 2;
    width = clamp(between, least * Math.max(1, aspectRatio), Math.min(roomAcross, roomDown * aspectRatio));
    height = width / aspectRatio;
  }
  return { x: anchor.x - (1 - corner.x) * width, y: anchor.y - (1 - corner.y) * height, width, height };
}

/** Where the frame lies once its picture has been turned clockwise. */
export function turned(frame: Rectangle, picture: Size, quarterTurns: number): Rectangle {
  if (quarterTurns === 0) return frame;
  const { x, y, width, height } = frame;
  const once = { x: picture.height - y - height, y: x, width: height, height: width };
  return turned(once, { width: picture.height, height: picture.width }, quarterTurns - 1);
}
