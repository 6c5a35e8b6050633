// This page acts as both halves of an app. As the backend it holds the API key, creates tokens and sets plans.
// As the front end it does everything else, with one user's token. In a real app the API key stays on the
// server, and never reaches a page.

import { Imgpress } from "./imgpress.min.js";
import { showNotice } from "./notice.js";

/** @returns {Promise<{ api_key: string, user_id: string }>} */
async function fetchCredentials() {
  const response = await fetch("/demo/credentials");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

const { api_key, user_id } = await fetchCredentials().catch((error) => {
  showNotice(error);
  throw error;
});

export const user = user_id;

const withKey = new Imgpress({ baseUrl: location.origin, token: api_key, user });
/** The photo field says by itself when the server does not answer, and keeps trying. */
export const uploader = new Imgpress({ baseUrl: location.origin, token: newToken, user });

/** Someone who has clicked wants an answer within seconds, even if it is a failure. */
const briefly = () => ({ retrySeconds: 1, signal: AbortSignal.timeout(5000) });
export const backend = () => withKey.with(briefly());
export const client = () => uploader.with(briefly());

// The console reads this, so the links to it need no sign-in.
backend()
  .tokens.me()
  .then(
    (identity) =>
      sessionStorage.setItem(
        "imgpress-console",
        JSON.stringify({ key: api_key, identity, expires: Number.MAX_SAFE_INTEGER }),
      ),
    showNotice,
  );

export async function newToken() {
  return (await backend().tokens.create().catch(asLostConnection)).token;
}

/**
 * The client tries again for a token after a `TypeError`, which is how `fetch` fails.
 * @param {Error} error
 * @returns {never}
 */
function asLostConnection(error) {
  throw error.name === "TimeoutError" ? new TypeError(error.message) : error;
}
