// Turns a response into its value or its error.

import { ImgpressError } from "./error.js";
import type { HttpResponse } from "./transport.js";
import type { Problem } from "./types.js";

export function valueOf(response: HttpResponse): unknown {
  const value = response.text ? parse(response.text) : null;
  if (response.status >= 300 || value === undefined) throw errorOf(response);
  return value ?? undefined;
}

export function errorOf(response: HttpResponse): ImgpressError {
  const { status, text } = response;
  const retryAfter = Number(response.header("retry-after")) || undefined;
  const problem = parse(text) as Problem | undefined;
  if (problem?.code && problem.detail) {
    const details = { status, problem, field: problem.field, retryAfter };
    return new ImgpressError(problem.code, problem.detail, {
      ...details,
      requestId: response.header("x-request-id") ?? undefined,
    });
  }

  // API Gateway, S3 and proxies answer in formats of their own. S3 reports a stalled upload as a 400.
  const s3Code = /<Code>(\w+)<\/Code>/.exec(text)?.[1];
  const details = { status, retryAfter };
  if (status === 429) return new ImgpressError("rate_limited", "There are too many requests. Try again soon.", details);
  if (status >= 500 || status === 408 || s3Code === "RequestTimeout") {
    return new ImgpressError("unavailable", "The service is not available just now. Try again soon.", details);
  }
  const message = s3Code
    ? `The bucket refused the file with ${s3Code}.`
    : `The server answered ${status}, but not as imgpress does. Check baseUrl.`;
  return new ImgpressError("unexpected_response", message, details);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
