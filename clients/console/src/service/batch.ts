// Applies an action to files, and undoes it. The page may be out of date, and an undo may come long after, so each first
// reads the files again and leaves alone those that someone else has changed.

import type { StoredFile } from "imgpress";

import { type Change, failureSentence, type Outcome, progress } from "./changes.js";
import { hasCode, isOutage } from "./errors.js";
import { type FileAction, type FileState, stateOf, type Step } from "./file-actions.js";
import { filesWithIds } from "./lookups.js";
import { ask } from "./questions.js";
import { can, client } from "./session.js";

const AT_ONCE = 4;
/** Their ids must fit in a URL. */
const FILES_PER_LOOKUP = 100;

/** A file as it was before the action, and the fingerprint that it must still have when the next step runs. */
interface Target {
  file: StoredFile;
  fingerprint: string;
}

interface Run {
  done: Target[];
  failed: Target[];
  message: string;
}

/** Asks first if it must. `onSettled` gets each file that needs no further try. */
export async function applyTo(
  action: FileAction,
  files: StoredFile[],
  onSettled?: (file: StoredFile) => void,
): Promise<Outcome | undefined> {
  const { label, field } = action;
  const undo = action.undo && can(action.undo.needs) ? action.undo : undefined;
  const detail = [action.warning?.(files), action.undo && !undo && "This API key cannot undo it."]
    .filter(Boolean)
    .join(" ");
  const answer = detail ? await ask({ title: `${label}: ${nameOf(files)}`, detail, field, action: label }) : "";
  if (answer === undefined) return undefined;

  const targets = files.map((file) => ({ file, fingerprint: fingerprintOf(file) }));
  const { done, failed, message } = await run(targets, (file) => action.run(file, answer), action.done);
  for (const target of targets) if (!failed.includes(target)) onSettled?.(target.file);
  return { message, isFailure: failed.length > 0, undo: undo && undoOf(done, undo.run, undo.done) };
}

function undoOf(targets: Target[], step: Step, verb: string): Change | undefined {
  if (targets.length === 0) return undefined;
  return async () => {
    const { failed, message } = await run(targets, step, verb).catch((error) => ({
      failed: targets,
      message: failureSentence(error),
    }));
    return { message, isFailure: failed.length > 0, undo: undoOf(failed, step, verb) };
  };
}

/** One file's failure does not stop the others, unless they would all meet it. */
async function run(targets: Target[], step: Step, verb: string): Promise<Run> {
  progress.value = 0;
  const due = await unchanged(targets);
  const [waiting, done, problems] = [[...due], [] as Target[], new Set<string>()];
  const work = async (): Promise<void> => {
    for (let file; (file = waiting.shift()?.file);) {
      try {
        const after = await step(file);
        // Only a deletion answers with nothing.
        done.push({ file, fingerprint: after ? fingerprintOf(after) : fingerprintOf(file, "trashed") });
      } catch (error) {
        problems.add(failureSentence(error));
        if (isOutage(error) || hasCode(error, "rate_limited")) waiting.length = 0;
      }
      progress.value = done.length / due.length;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  const failed = due.filter(({ file }) => !done.some((target) => target.file === file));
  const name = (targets: Target[]): string => nameOf(targets.map(({ file }) => file));
  const sentences = [
    done.length > 0 && `${verb} ${name(done)}.`,
    due.length < targets.length &&
      `Skipped ${name(targets.filter((it) => !due.includes(it)))}, which had been changed elsewhere.`,
    failed.length > 0 && `It failed for ${name(failed)}.`,
    ...[...problems].slice(0, 3),
  ];
  return { done, failed, message: sentences.filter(Boolean).join(" ") };
}

async function unchanged(targets: Target[]): Promise<Target[]> {
  const fingerprints = new Map<string, string>();
  for (let start = 0; start < targets.length; start += FILES_PER_LOOKUP) {
    const id = targets.slice(start, start + FILES_PER_LOOKUP).map(({ file }) => file.id);
    for (const file of await filesWithIds(client(), id)) fingerprints.set(file.id, fingerprintOf(file));
  }
  return targets.filter(({ file, fingerprint }) => fingerprints.get(file.id) === fingerprint);
}

/** The fields that the actions change. If these differ from what was seen, someone else has acted on the file. */
function fingerprintOf(file: StoredFile, state: FileState = stateOf(file)): string {
  return JSON.stringify([state, file.visibility, file.blocked?.reason, file.blocked?.key_id]);
}

function nameOf(files: StoredFile[]): string {
  return files.length === 1 ? `“${files[0].filename}”` : `${files.length} files`;
}
