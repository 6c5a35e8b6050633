// Draws a style before it is saved. The service renders only saved ones, so this follows its `mark_layout.rs`, and a test
// compares the two.

import type { StoredFile } from "imgpress";
import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { stateOf } from "../../service/file-actions.js";
import { filesNamedIn } from "../../service/lookups.js";
import { untilRenewal, useRead } from "../../service/reads.js";
import { can } from "../../service/session.js";
import { LARGE, useSource } from "../../ui/file-image.js";
import { Card } from "../../ui/screen.js";
import type { Values } from "./setting.js";

interface Size {
  width: number;
  height: number;
}

/** The shape of the plain backdrop that stands in for a picture. */
const BLANK = { width: 1500, height: 1000 };

export function StylePreview({ values }: { values: Values }): VNode {
  const markText = values.file_id?.trim() ?? "";
  const found = useRead(["mark", markText], (client) => filesNamedIn(client, markText), {
    enabled: can("files:read"),
    lifetime: untilRenewal,
  });
  const recent = useRead(["samples"], (client) => client.files.find({ limit: 20 }).page(), {
    enabled: can("files:read"),
    lifetime: ({ items }) => untilRenewal(items),
  });
  const [turn, setTurn] = useState(0);
  const mark = found.data?.find(isPicture);
  const samples = recent.data?.items.filter(isPicture).filter((file) => !file.style && file.id !== mark?.id) ?? [];
  const sample = samples.at(turn % samples.length);
  const { width, height } = sample ?? BLANK;
  const sigma = (Number(values.blur) / 1000) * Math.max(width, height);

  const another = samples.length > 1 && <button onClick={() => setTurn(turn + 1)}>Another picture</button>;
  return (
    <Card title="Preview" aside={another}>
      <svg class="preview" viewBox={`0 0 ${width} ${height}`} role="img" aria-label="A picture in this style">
        <filter id="blur" x="0" y="0" width="1" height="1" color-interpolation-filters="sRGB">
          <feGaussianBlur stdDeviation={sigma > 0 ? sigma : 0} />
          {/* A blur fades at the edges. */}
          <feComponentTransfer>
            <feFuncA type="discrete" tableValues="1" />
          </feComponentTransfer>
        </filter>
        <g filter={sigma > 0 ? "url(#blur)" : undefined}>
          <rect width={width} height={height} fill={sample ? "white" : "slategrey"} />
          {sample && <Image key={sample.id} file={sample} width={width} height={height} />}
        </g>
        {mark && <Watermark key={mark.id} mark={mark} picture={{ width, height }} values={values} />}
      </svg>
      {markText && !mark && !found.isFetching && (
        <p class="quiet">
          {can("files:read")
            ? "The watermark must be a finished picture that is neither deleted nor blocked."
            : "A watermark needs an API key with files:read."}
        </p>
      )}
    </Card>
  );
}

function isPicture(file: StoredFile): file is StoredFile & Size {
  return stateOf(file) === "live" && file.width !== null;
}

function Watermark({ mark, picture, values }: { mark: StoredFile & Size; picture: Size; values: Values }): VNode {
  const [across, down] = [picture.width, picture.height].map((side) =>
    Math.min(Number(values.margin) * picture.width, side / 4),
  );
  const widest = Math.min(Number(values.scale) * picture.width, picture.width - 2 * across);
  const scale = Math.min(widest / mark.width, (picture.height - 2 * down) / mark.height);
  const [width, height] = [mark.width * scale, mark.height * scale];

  if (values.position !== "tile") {
    const start = (room: number, margin: number, first: string, last: string): number =>
      values.position.includes(first) ? margin : values.position.includes(last) ? room - margin : room / 2;
    const [x, y] = [
      start(picture.width - width, across, "west", "east"),
      start(picture.height - height, down, "north", "south"),
    ];
    return <Image file={mark} {...{ x, y, width, height }} opacity={values.opacity} />;
  }
  const cell = (side: number, length: number, margin: number): number =>
    side / Math.max(1, Math.floor(side / (length + Math.max(2 * margin, Math.min(width, height) / 2))));
  const [cellWidth, cellHeight] = [cell(picture.width, width, across), cell(picture.height, height, down)];
  return (
    <>
      <pattern id="tiles" patternUnits="userSpaceOnUse" width={cellWidth} height={cellHeight}>
        <Image file={mark} x={(cellWidth - width) / 2} y={(cellHeight - height) / 2} width={width} height={height} />
      </pattern>
      <rect {...picture} fill="url(#tiles)" opacity={values.opacity} />
    </>
  );
}

function Image({ file, ...place }: Size & { file: StoredFile; x?: number; y?: number; opacity?: string }): VNode {
  const [source, onError] = useSource(file, LARGE);
  return <image {...place} href={source} preserveAspectRatio="none" onError={onError} />;
}
