// Finds a picture or a user from whatever has been pasted. An external id can be any text, even a UUID or a URL, so it is
// tried as well as whatever the text looks like.

import type { Imgpress, Page, StoredFile, User, UserRef } from "imgpress";

import { nullIfMissing } from "./errors.js";

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;

export interface Place {
  cursor?: string;
  limit: number;
}

/** An id alone, with or without quotation marks, or the one at the end of a link to the console. */
function idIn(text: string): string | undefined {
  return new RegExp(`(?:^\\W*|/console/\\w+/)(${UUID.source})\\W*$`, "i").exec(text)?.[1];
}

/** A private URL's signature opens the picture, so it is kept out of the address bar and the history. */
export function withoutSignature(text: string): string {
  return /[?&;](sig|X-Amz-Signature)=/i.test(text) ? text.split("?")[0] : text;
}

export function namesOneFile(text: string): boolean {
  return UUID.test(text);
}

/** The file that has this id or URL, in any state. */
export async function fileNamed(client: Imgpress, text: string): Promise<StoredFile | null> {
  if (!namesOneFile(text)) return null;
  const id = idIn(text);
  // A mail program or a sentence may have put marks around a URL.
  const url = withoutSignature(text).replace(/[\s"'>).,]+$/, "");
  const { items } = await client.files.find(id ? { id: [id], state: "any" } : { url }).page();
  return items[0] ?? null;
}

export async function searchFiles(client: Imgpress, text: string, place: Place): Promise<Page<StoredFile>> {
  const [named, page] = await Promise.all([
    place.cursor ? null : fileNamed(client, text),
    client.files.find({ external_id: text, state: "any", ...place }).page(),
  ]);
  return named ? { ...page, items: [named, ...page.items.filter(({ id }) => id !== named.id)] } : page;
}

/** Whom the text may stand for, the likeliest first. */
export function userRefs(text: string): UserRef[] {
  const id = idIn(text);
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
