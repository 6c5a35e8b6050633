// Finds a picture or a user from whatever has been pasted. An external id can be any text, even a UUID or a URL, so it is
// tried as well as whatever the text looks like.

import type { Imgpress, Page, StoredFile, User, UserRef } from "imgpress";

import { nullIfMissing } from "./errors.js";
import { all } from "./reads.js";

const UUIDS = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;
/** A picture's path, wherever it stands in a sentence or in another URL. */
const PICTURE_PATH = /\/(?:public|private|styled)\/[\da-f-]{36}\/[\w-]+(?:\.[\w-]+)?/i;
const MAX_IDS = 50;

export interface Place {
  cursor?: string;
  limit: number;
}

/** A mail filter or an image proxy may have put the URL inside its own, percent-encoded once or more. */
function picturePathIn(text: string): string | undefined {
  return PICTURE_PATH.exec(text.replace(/%(?:25)*2F/gi, "/"))?.[0];
}

/** A private URL's signature opens the picture, so it is kept out of the address bar and the history. */
export function withoutSignature(text: string): string {
  return /sig(?:nature)?(?:=|%(?:25)*3D)/i.test(text) ? (picturePathIn(text) ?? text) : text;
}

/** The files, in any state, whose URL or ids the text holds. An id may also be that of a file's job. */
export async function filesNamedIn(client: Imgpress, text: string): Promise<StoredFile[]> {
  const url = picturePathIn(text);
  if (url) return (await client.files.find({ url }).page()).items;
  const ids = text.match(UUIDS)?.slice(0, MAX_IDS) ?? [];
  const files = await filesWithIds(client, ids);
  const job = files.length === 0 && ids.length === 1 && (await client.jobs.get(ids[0]).catch(nullIfMissing));
  return job ? filesWithIds(client, [job.file_id]) : files;
}

export async function filesWithIds(client: Imgpress, id: string[]): Promise<StoredFile[]> {
  return id.length > 0 ? all(client.files.find({ id, state: "any" })) : [];
}

export async function searchFiles(client: Imgpress, text: string, place: Place): Promise<Page<StoredFile>> {
  const [named, page] = await Promise.all([
    place.cursor ? [] : filesNamedIn(client, text),
    client.files.find({ external_id: text, state: "any", ...place }).page(),
  ]);
  return { ...page, items: [...named, ...page.items] };
}

/** Whom the text may stand for, the likeliest first. */
export function userRefs(text: string): UserRef[] {
  const id = text.match(UUIDS)?.[0];
  return [...(id ? [id] : []), ...[...new Set([text, text.trim()])].map((externalId) => ({ externalId }))];
}

export async function searchUsers(client: Imgpress, text: string): Promise<User[]> {
  const lookups = userRefs(text).map(async (user) =>
    typeof user === "string"
      ? client.users.get(user).catch(nullIfMissing)
      : (await client.users.list({ external_id: user.externalId }).page()).items[0],
  );
  return (await Promise.all(lookups)).filter((user) => user != null);
}
