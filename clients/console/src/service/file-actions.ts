// What can be done to files, by whom, and how it is undone.

import type { Scope, StoredFile } from "imgpress";

import { ask, type Question } from "../ui/question.js";
import { failureSentence, type Outcome, progress } from "./changes.js";
import { hasCode, isOutage } from "./errors.js";
import { all } from "./reads.js";
import { can, client } from "./session.js";

export type FileState = "live" | "trashed" | "blocked";

type Step = (file: StoredFile) => Promise<unknown>;

export interface FileAction {
  label: string;
  done: string;
  needs: Scope;
  suits(file: StoredFile): boolean;
  /** `answer` is what was typed into the question's field. */
  run(file: StoredFile, answer: string): Promise<unknown>;
  /** It gets the file as it was before. */
  undo?: { needs: Scope; run: Step };
  question?: Pick<Question, "detail" | "field">;
}

const AT_ONCE = 4;
/** Their ids must fit in a URL. */
const FILES_PER_LOOKUP = 100;

export function stateOf(file: StoredFile): FileState {
  return file.blocked ? "blocked" : file.deleted ? "trashed" : "live";
}

const trash: Step = ({ id }) => client().files.delete(id);
const restore: Step = ({ id }) => client().files.restore(id);
const unblock: Step = ({ id }) => client().files.unblock(id);
const hide: Step = ({ id }) => client().files.update(id, { visibility: "private" });

export const STATE_ACTIONS: FileAction[] = [
  {
    label: "Restore",
    done: "Restored",
    needs: "files:write",
    suits: (file) => stateOf(file) === "trashed",
    run: restore,
    undo: { needs: "files:delete", run: trash },
  },
  {
    label: "Lift the block",
    done: "Lifted the block on",
    needs: "files:moderate",
    suits: (file) => stateOf(file) === "blocked",
    run: unblock,
    undo: { needs: "files:moderate", run: ({ id, blocked }) => client().files.block(id, blocked?.reason ?? "") },
  },
  {
    label: "Block",
    done: "Blocked",
    needs: "files:moderate",
    suits: (file) => stateOf(file) !== "blocked",
    run: ({ id }, reason) => client().files.block(id, reason),
    undo: { needs: "files:moderate", run: unblock },
    question: {
      detail: "Every URL ends, and later uploads that look the same are blocked too. Their owners can read the reason.",
      field: {
        label: "Reason",
        problemWith: (text) => (new Blob([text]).size > 1024 ? "A reason can have 1,024 bytes at most." : ""),
      },
    },
  },
  {
    label: "Delete",
    done: "Deleted",
    needs: "files:delete",
    suits: (file) => stateOf(file) === "live",
    run: trash,
    undo: { needs: "files:write", run: restore },
  },
  {
    label: "Delete for good",
    done: "Deleted for good",
    needs: "files:delete",
    suits: (file) => stateOf(file) === "trashed" || (stateOf(file) === "blocked" && can("files:moderate")),
    run: ({ id }) => client().files.delete(id, { purge: true }),
    question: { detail: "Nothing can bring it back." },
  },
];

export const VISIBILITY_ACTIONS: FileAction[] = [
  {
    label: "Publish",
    done: "Published",
    needs: "files:write",
    suits: (file) => stateOf(file) === "live" && file.visibility === "private" && (file.status ?? "done") === "done",
    run: ({ id }) => client().files.update(id, { visibility: "public" }),
    undo: { needs: "files:write", run: hide },
  },
  {
    label: "Hide",
    done: "Hid",
    needs: "files:write",
    suits: (file) => stateOf(file) === "live" && file.visibility === "public",
    run: hide,
    question: {
      detail:
        "Its public URLs end for good, and publishing it again gives it new ones. Browsers may keep their copies.",
    },
  },
];

/** Asks first if it must. `onSettled` gets each file that needs no further try. */
export async function applyTo(
  action: FileAction,
  seen: StoredFile[],
  onSettled?: (file: StoredFile) => void,
): Promise<Outcome | undefined> {
  const undo = action.undo && can(action.undo.needs) ? action.undo.run : undefined;
  const question = action.question ?? (undo ? undefined : { detail: "This API key cannot undo that." });
  const answer = question
    ? await ask({ ...question, title: `${action.label}: ${nameOf(seen)}`, action: action.label })
    : "";
  if (answer === undefined) return undefined;

  const files = await stillAsSeen(seen);
  const { done, left, problem } = await forEach(files, (file) => action.run(file, answer));
  seen.filter(({ id }) => !left.some((file) => file.id === id)).forEach((file) => onSettled?.(file));
  const skipped = seen.length - files.length;
  const sentences = [
    done.length > 0 && `${action.done} ${nameOf(done)}.`,
    skipped > 0 && `Skipped ${count(skipped)} that had been changed elsewhere.`,
    problem,
  ];
  return {
    message: sentences.filter(Boolean).join(" "),
    isFailure: left.length > 0,
    undo: undo && done.length > 0 ? () => takeBack(done, undo) : undefined,
  };
}

async function takeBack(files: StoredFile[], step: Step): Promise<Outcome> {
  const { left, problem } = await forEach(files, step);
  return problem ? { message: problem, isFailure: true, undo: () => takeBack(left, step) } : { message: "Undone." };
}

/** The page may be out of date. A file that a colleague has restored meanwhile must not be deleted for good. */
async function stillAsSeen(seen: StoredFile[]): Promise<StoredFile[]> {
  const states = new Map(seen.map((file) => [file.id, stateOf(file)]));
  const fresh = [];
  for (let start = 0; start < seen.length; start += FILES_PER_LOOKUP) {
    const id = seen.slice(start, start + FILES_PER_LOOKUP).map((file) => file.id);
    fresh.push(...(await all(client().files.find({ id, state: "any" }))));
  }
  return fresh.filter((file) => states.get(file.id) === stateOf(file));
}

/** One file's failure does not stop the others, unless they would all meet it. */
async function forEach(
  files: StoredFile[],
  step: Step,
): Promise<{ done: StoredFile[]; left: StoredFile[]; problem?: string }> {
  const [waiting, done, problems] = [[...files], new Set<StoredFile>(), new Set<string>()];
  const work = async (): Promise<void> => {
    for (let file; (file = waiting.shift());) {
      try {
        await step(file);
        done.add(file);
      } catch (error) {
        problems.add(failureSentence(error));
        if (isOutage(error) || hasCode(error, "rate_limited")) waiting.length = 0;
      }
      progress.value = 1 - waiting.length / files.length;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const left = files.filter((file) => !done.has(file));
  const problem = left.length > 0 ? `It failed for ${nameOf(left)}. ${[...problems].slice(0, 3).join(" ")}` : undefined;
  return { done: [...done], left, problem };
}

function nameOf(files: StoredFile[]): string {
  return files.length === 1 ? `“${files[0].filename}”` : count(files.length);
}

function count(files: number): string {
  return files === 1 ? "1 file" : `${files} files`;
}
