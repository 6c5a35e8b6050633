// What can be done to files, by whom, and how it is undone.

import type { Scope, StoredFile } from "imgpress";

import type { Question } from "./questions.js";
import { can, client } from "./session.js";

export type FileState = "live" | "trashed" | "blocked";

export type Step = (file: StoredFile) => Promise<StoredFile | void>;

interface Operation {
  /** It begins the sentence that reports it. */
  done: string;
  needs: Scope;
  run: Step;
}

export interface FileAction extends Omit<Operation, "run"> {
  label: string;
  suits(file: StoredFile): boolean;
  /** What no undo takes back. If there is any, the person is asked first. */
  warning?(files: StoredFile[]): string;
  field?: Question["field"];
  /** `answer` is what was typed into the field. */
  run(file: StoredFile, answer: string): ReturnType<Step>;
  /** Its step gets the file as it was before. */
  undo?: Operation;
}

const MAX_REASON_BYTES = 1024;

export function stateOf(file: StoredFile): FileState {
  return file.blocked ? "blocked" : file.deleted ? "trashed" : "live";
}

const trash: Operation = { done: "Deleted", needs: "files:delete", run: ({ id }) => client().files.delete(id) };
const restore: Operation = { done: "Restored", needs: "files:write", run: ({ id }) => client().files.restore(id) };
const unblock: Operation = {
  done: "Lifted the block on",
  needs: "files:moderate",
  run: ({ id }) => client().files.unblock(id),
};
const hide: Operation = {
  done: "Hid",
  needs: "files:write",
  run: ({ id }) => client().files.update(id, { visibility: "private" }),
};

export const STATE_ACTIONS: FileAction[] = [
  { label: "Restore", ...restore, suits: (file) => stateOf(file) === "trashed", undo: trash },
  {
    label: "Lift the block",
    ...unblock,
    suits: (file) => stateOf(file) === "blocked",
    warning: () => "URLs work again, and the record of when the block was made, and by which key, is lost.",
    undo: {
      done: "Blocked",
      needs: "files:moderate",
      run: ({ id, blocked }) => client().files.block(id, blocked?.reason ?? ""),
    },
  },
  {
    label: "Block",
    done: "Blocked",
    needs: "files:moderate",
    suits: (file) => stateOf(file) !== "blocked",
    warning: () =>
      "Every URL ends, and later uploads that look the same are blocked too. Their owners can read the reason.",
    field: {
      label: "Reason",
      problemWith: (text) =>
        new Blob([text]).size > MAX_REASON_BYTES ? `A reason can have ${MAX_REASON_BYTES} bytes at most.` : "",
    },
    run: ({ id }, reason) => client().files.block(id, reason),
    undo: unblock,
  },
  {
    label: "Delete",
    ...trash,
    suits: (file) => stateOf(file) === "live",
    warning: () =>
      "A deleted file goes to its owner's trash. That holds no more than their storage limit, and whatever does not fit is gone for good.",
    undo: restore,
  },
  {
    label: "Delete for good",
    done: "Deleted for good",
    needs: "files:delete",
    suits: (file) => stateOf(file) === "trashed" || (stateOf(file) === "blocked" && can("files:moderate")),
    warning: (files) =>
      "This cannot be undone." +
      (files.some((file) => file.blocked) ? " Uploads that look the same will no longer be blocked." : ""),
    run: ({ id }) => client().files.delete(id, { purge: true }),
  },
];

export const VISIBILITY_ACTIONS: FileAction[] = [
  {
    label: "Publish",
    done: "Published",
    needs: "files:write",
    suits: (file) => stateOf(file) === "live" && file.visibility === "private" && (file.status ?? "done") === "done",
    run: ({ id }) => client().files.update(id, { visibility: "public" }),
    undo: hide,
  },
  {
    label: "Hide",
    ...hide,
    suits: (file) => stateOf(file) === "live" && file.visibility === "public",
    warning: () =>
      "Its public URLs end for good, and publishing it again gives it new ones. Browsers may keep their copies.",
  },
];
