// The picture with its focus, and the crops that the focus decides.

import type { Point, StoredFile } from "imgpress";
import type { TargetedMouseEvent, VNode } from "preact";
import { useRef, useState } from "preact/hooks";

import { type Change, undoing } from "../../service/changes.js";
import { stateOf } from "../../service/file-actions.js";
import { filesWithIds } from "../../service/lookups.js";
import { useRead } from "../../service/reads.js";
import { can, client, contentUrl } from "../../service/session.js";
import { ChangeButton } from "../../ui/change-button.js";
import { FileImage, LARGE } from "../../ui/file-image.js";
import { Card, Failure } from "../../ui/screen.js";
import { Crops } from "./crops.js";

const CENTRE = { x: 0.5, y: 0.5 };

export function Viewer({ file }: { file: StoredFile }): VNode {
  const [draft, setDraft] = useState<Point>();
  const hasFocus = stateOf(file) === "live" && file.render_url !== null;
  const mayChange = hasFocus && can("files:write");
  const [saved, controls] = [focusOf(file), useRef<HTMLDivElement>(null)];
  const point = draft ?? pointOf(saved);
  const [isClean, setIsClean] = useState(false);
  const clean = useRead(["content", file.id], () => contentUrl(file.id), { enabled: isClean });
  const shown = isClean && clean.data ? { ...file, url: clean.data, render_url: null } : file;

  const place = ({ currentTarget, clientX, clientY }: TargetedMouseEvent<HTMLElement>): void => {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const share = (part: number): number => Math.round(Math.min(Math.max(part, 0), 1) * 100) / 100;
    setDraft({ x: share((clientX - left) / width), y: share((clientY - top) / height) });
  };
  const saving =
    (focus: Point | "auto" | null): Change =>
    async () => {
      const read = async (): Promise<string | null> => focusOf((await filesWithIds(client(), [file.id]))[0] ?? file);
      const before = await read();
      const after = focusOf(await client().files.update(file.id, { focus }));
      setDraft(undefined);
      const undo = undoing(after, read, () => client().files.update(file.id, { focus: before }));
      return { message: "Saved the focus.", undo };
    };
  const discard = (): void => {
    setDraft(undefined);
    controls.current?.querySelector("input")?.focus();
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
          <FileImage file={shown} render={LARGE} alt="The picture" />
          {hasFocus && point && <span class="focus" style={{ left: `${point.x * 100}%`, top: `${point.y * 100}%` }} />}
        </div>
        {file.style_limit && (
          <label class="row">
            <input type="checkbox" checked={isClean} onChange={() => setIsClean(!isClean)} />
            Show it without its style
          </label>
        )}
        {isClean && clean.error && <Failure error={clean.error} retry={clean.refetch} />}
        {!file.url && <p class="quiet">Seeing it needs an API key with files:moderate.</p>}
      </div>
      {hasFocus && (
        <Card title="Focus" aside={<small>{describe(saved, draft)}</small>}>
          <Crops file={file} point={point ?? (saved ? undefined : CENTRE)} isSaved={!draft} />
          {mayChange && (
            <div ref={controls} class="row focus-controls">
              {slider("Across", "x")}
              {slider("Down", "y")}
              {draft ? (
                <>
                  <ChangeButton key="save" kind="primary" change={saving(draft)}>
                    Save the focus
                  </ChangeButton>
                  <button onClick={discard}>Discard</button>
                </>
              ) : (
                <>
                  {saved !== "auto" && <ChangeButton change={saving("auto")}>Follow faces</ChangeButton>}
                  {saved && <ChangeButton change={saving(null)}>Use the centre</ChangeButton>}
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

/** After an upload with `focus=auto`, `focus` is only the middle of the main face. The render URL has what crops follow. */
function focusOf({ focus, render_url }: StoredFile): string | null {
  return render_url?.includes("~auto") ? "auto" : focus;
}

function pointOf(focus: string | null): Point | undefined {
  const [x, y] = focus?.split(",").map(Number) ?? [];
  return y === undefined ? undefined : { x, y };
}

function describe(saved: string | null, draft: Point | undefined): string {
  if (draft) return "Not saved yet";
  if (saved === null) return "Crops keep the centre";
  return saved === "auto" ? "Crops keep faces" : "Crops keep the marked point";
}
