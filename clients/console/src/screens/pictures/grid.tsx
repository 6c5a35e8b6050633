// Tiles that can be selected, and the bar that acts on them.

import type { StoredFile } from "imgpress";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";

import type { Feed } from "../../service/feed.js";
import { STATE_ACTIONS } from "../../service/file-actions.js";
import { can } from "../../service/session.js";
import { FeedList } from "../../ui/feed-list.js";
import { FileButtons } from "../../ui/file-buttons.js";
import { Tile } from "../../ui/tile.js";

const MAX_SELECTED = 1000;

/** The latest selection, which is still there after a look at one picture. */
let kept: { visit: number; selected: Map<string, StoredFile> } | undefined;

export function Grid({ feed, empty }: { feed: Feed<StoredFile>; empty: string }): VNode {
  // It holds whole files, since a selected one may be on a page that has been dropped.
  const [selected, setSelected] = useState(kept?.visit === feed.visit ? kept.selected : new Map<string, StoredFile>());
  kept = { visit: feed.visit, selected };
  const [lastClicked, bar] = [useRef(""), useRef<HTMLDivElement>(null)];
  const selectable = feed.items?.filter(isSelectable) ?? [];

  const set = (files: StoredFile[], isOn: boolean): void =>
    setSelected((before) => {
      const after = new Map(before);
      for (const file of files) {
        if (!isOn) after.delete(file.id);
        else if (after.size < MAX_SELECTED) after.set(file.id, file);
      }
      return after;
    });
  const click = (file: StoredFile, isRange: boolean): void => {
    const ends = [lastClicked.current, file.id].map((id) => selectable.findIndex((each) => each.id === id));
    const range = isRange && ends[0] >= 0 ? selectable.slice(Math.min(...ends), Math.max(...ends) + 1) : [file];
    lastClicked.current = file.id;
    set(range, !selected.has(file.id));
  };
  const files = [...selected.values()].map((file) => feed.items?.find(({ id }) => id === file.id) ?? file);

  return (
    <>
      {(selectable.length > 0 || files.length > 0) && (
        <div ref={bar} class="selection row" role="group" aria-label="Selection" tabIndex={-1}>
          <span aria-live="polite">
            {files.length} selected{files.length === MAX_SELECTED && ", which is the most"}
          </span>
          <FileButtons actions={STATE_ACTIONS} files={files} onSettled={(file) => set([file], false)} />
          <button class="plain" onClick={() => (files.length > 0 ? setSelected(new Map()) : set(selectable, true))}>
            {files.length > 0 ? "Select none" : `Select these ${selectable.length}`}
          </button>
          <small>Hold Shift to select a range. Press Enter on a tick box to come here.</small>
        </div>
      )}
      <FeedList feed={feed} class="grid" empty={empty}>
        {(file) => (
          <Tile key={file.id} file={file}>
            {isSelectable(file) && (
              <input
                type="checkbox"
                aria-label={`Select ${file.filename}`}
                checked={selected.has(file.id)}
                onClick={(event) => click(file, event.shiftKey)}
                onKeyDown={(event) => event.key === "Enter" && bar.current?.focus({ preventScroll: true })}
              />
            )}
          </Tile>
        )}
      </FeedList>
    </>
  );
}

function isSelectable(file: StoredFile): boolean {
  return STATE_ACTIONS.some((action) => can(action.needs) && action.suits(file));
}
