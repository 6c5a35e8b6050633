// Calls to the public API. This page acts as both halves of an app. As the backend it holds the API key,
// creates tokens and sets plans. As the front end it does everything else, with one user's token. In a real
// app the API key stays on the server, and never reaches a page.

/** @import { Destination } from "./types.js" */

/** `userPath` is the API path of the signed-in user. */
export const session = { userPath: "", token: "", apiKey: "" };

class HttpError extends Error {
  /** @param {XMLHttpRequest} answer */
  constructor({ response, status }) {
    super(response?.detail ?? `The server answered ${status}.`);
    this.status = status;
  }
}

/**
 * Uses XMLHttpRequest because `fetch` reports no upload progress.
 * @param {Destination} destination
 * @param {XMLHttpRequestBodyInit} [body]
 * @param {(fraction: number) => void} [onProgress]
 * @returns {Promise<any>}
 */
export function send({ method, url, headers }, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
    request.onload = () => (request.status < 300 ? resolve(request.response) : reject(new HttpError(request)));
    request.onerror = () => reject(new Error("The server did not answer. Is imgpress dev still running?"));
    request.send(body);
  });
}

/**
 * @param {string} credential
 * @param {string} method
 * @param {string} url
 * @param {object} [body] A `FormData` is sent as a form, and anything else as JSON.
 * @param {(fraction: number) => void} [onProgress]
 */
function call(credential, method, url, body, onProgress) {
  const headers = { authorization: `Bearer ${credential}` };
  if (body === undefined || body instanceof FormData) return send({ method, url, headers }, body, onProgress);
  return send({ method, url, headers: { ...headers, "content-type": "application/json" } }, JSON.stringify(body));
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} body
 */
export function asBackend(method, path, body) {
  return call(session.apiKey, method, path, body);
}

/**
 * Calls the API with the user's token, and signs in again if the token has expired.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {(fraction: number) => void} [onProgress]
 */
export async function asUser(method, path, body, onProgress) {
  try {
    return await call(session.token, method, path, body, onProgress);
  } catch (error) {
    if (!(error instanceof HttpError && error.status === 401)) throw error;
    await signIn();
    return call(session.token, method, path, body, onProgress);
  }
}

export async function signIn() {
  const credentials = await send({ method: "GET", url: "/demo/credentials", headers: {} });
  session.userPath = `/project/users/${credentials.user_id}`;
  session.apiKey = credentials.api_key;
  session.token = (await asBackend("POST", `${session.userPath}/tokens`, {})).token;
}
