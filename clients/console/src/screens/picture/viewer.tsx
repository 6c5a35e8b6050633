// The picture with its focus, and the crops that the focus decides.

import type { Point, StoredFile } from "imgpress";
import type { TargetedMouseEvent, VNode } from "preact";
import { useState } from "preact/hooks";

import { type Change, undoing } from "../../service/changes.js";
import { stateOf } from "../../service/file-actions.js";
import { can, client } from "../../service/session.js";
import { ChangeButton } from "../../ui/change-button.js";
import { FileImage } from "../../ui/file-image.js";
import { Card } from "../../ui/screen.js";

const WHOLE = { w: 1280, h: 1280 };
const CENTRE = { x: 0.5, y: 0.5 };
const CROPS = [
  { name: "Square", w: 320, h: 320 },
  { name: "Portrait", w: 256, h: 320 },
  { name: "Story", w: 180, h: 320 },
  { name: "Card", w: 610, h: 320 },
];

export function Viewer({ file }: { file: StoredFile }): VNode {
  const [draft, setDraft] = useState<Point>();
  const hasFocus = stateOf(file) === "live" && file.render_url !== null;
  const mayChange = hasFocus && can("files:write");
  const point = draft ?? pointOf(file.focus);

  const place = ({ currentTarget, clientX, clientY }: TargetedMouseEvent<HTMLElement>): void => {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const share = (part: number): number => Math.round(Math.min(Math.max(part, 0), 1) * 100) / 100;
    setDraft({ x: share((clientX - left) / width), y: share((clientY - top) / height) });
  };
  const saving =
    (focus: Point | "auto" | null): Change =>
    async () => {
      await client().files.update(file.id, { focus });
      setDraft(undefined);
      return {
        message: "Saved the focus.",
        undo: undoing(() => client().files.update(file.id, { focus: file.focus })),
      };
    };
  const slider = (label: string, axis: keyof Point): VNode => (
    <label>
      {label}
      <input
        type="range"
        value={Math.round((point ?? CENTRE)[axis] * 100)}
        onInput={(event) => setDraft({ ...(point ?? CENTRE), [axis]: event.currentTarget.valueAsNumber / 100 })}
      />
    </label>
  );

  return (
    <>
      <div class="stage">
        <div
          class={mayChange ? "frame aimable" : "frame"}
          style={{ "--shape": String((file.width ?? 3) / (file.height ?? 2)) }}
          onClick={mayChange ? place : undefined}
        >
          <FileImage file={file} render={WHOLE} alt="The picture" />
          {hasFocus && point && <span class="focus" style={{ left: `${point.x * 100}%`, top: `${point.y * 100}%` }} />}
        </div>
        {!file.url && <p class="quiet">Seeing it needs an API key with files:moderate.</p>}
      </div>
      {hasFocus && (
        <Card title="Focus" aside={<small>{describe(file.focus, draft)}</small>}>
          <Crops file={file} draft={draft} />
          {mayChange && (
            <div class="row focus-controls">
              {slider("Across", "x")}
              {slider("Down", "y")}
              {draft ? (
                <>
                  <ChangeButton key="save" kind="primary" change={saving(draft)}>
                    Save the focus
                  </ChangeButton>
                  <button onClick={() => setDraft(undefined)}>Discard</button>
                </>
              ) : (
                <>
                  {file.focus !== "auto" && <ChangeButton change={saving("auto")}>Follow faces</ChangeButton>}
                  {file.focus && <ChangeButton change={saving(null)}>Use the centre</ChangeButton>}
                  <small>Or click the picture.</small>
                </>
              )}
            </div>
          )}
        </Card>
      )}
    </>
  );
}

/** A saved focus is shown by real renders. A draft is cropped here, which is instant and works for a styled picture too. */
function Crops({ file, draft }: { file: StoredFile; draft?: Point }): VNode {
  const point = draft ?? pointOf(file.focus) ?? CENTRE;
  const shape = (file.width ?? 1) / (file.height ?? 1);
  return (
    <div class="crops">
      {CROPS.map(({ name, w, h }) => (
        <figure key={name} style={{ "--crop": String(w / h) }}>
          <FileImage
            file={file}
            render={draft ? WHOLE : { w, h, fit: "cover" }}
            style={{ objectPosition: `${offset(point.x, w / h / shape)} ${offset(point.y, shape / (w / h))}` }}
          />
          <figcaption>{name}</figcaption>
        </figure>
      ))}
    </div>
  );
}

/** The `object-position` along one axis that brings `focus` nearest the middle of a crop, which shows the share `shown`. */
function offset(focus: number, shown: number): string {
  return `${shown >= 1 ? 50 : Math.min(Math.max((focus - shown / 2) / (1 - shown), 0), 1) * 100}%`;
}

function pointOf(focus: string | null): Point | undefined {
  const [x, y] = focus?.split(",").map(Number) ?? [];
  return y === undefined ? undefined : { x, y };
}

function describe(saved: string | null, draft: Point | undefined): string {
  if (draft) return "Not saved yet";
  return saved === null
    ? "Crops keep the centre"
    : saved === "auto"
      ? "Crops keep faces"
      : "Crops keep the marked point";
}
