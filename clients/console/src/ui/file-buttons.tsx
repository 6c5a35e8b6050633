import type { StoredFile } from "imgpress";
import type { VNode } from "preact";

import { applyTo } from "../service/batch.js";
import type { FileAction } from "../service/file-actions.js";
import { can } from "../service/session.js";
import { ChangeButton } from "./change-button.js";

interface Props {
  actions: FileAction[];
  files: StoredFile[];
  onSettled?: (file: StoredFile) => void;
}

/** A button for each action that the key may take, which acts on those of the files that it suits. */
export function FileButtons({ actions, files, onSettled }: Props): VNode {
  const buttons = actions.map((action) => {
    const suited = can(action.needs) ? files.filter(action.suits) : [];
    return (
      suited.length > 0 && (
        <ChangeButton key={action.label} change={() => applyTo(action, suited, onSettled)}>
          {action.label}
          {suited.length < files.length && ` (${suited.length})`}
        </ChangeButton>
      )
    );
  });
  return <>{buttons}</>;
}
