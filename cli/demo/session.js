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
export const backend = new Imgpress({ baseUrl: location.origin, token: api_key, user });
export const client = new Imgpress({ baseUrl: location.origin, token: newToken, user });

export async function newToken() {
  return (await backend.tokens.create()).token;
}
