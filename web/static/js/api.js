// Requests to the server. One that needs the token asks for it, and is then sent again.

import { signIn } from "./session.js";
import { state } from "./state.js";
import { toast } from "./toast.js";

export class Refusal extends Error {}

async function request(path, options) {
  const response = await fetch(path, options);
  if (response.status === 401 && (await signIn({ optional: !!options.method || !!state.about?.public })))
    return request(path, options);
  const body = response.headers.get("Content-Type")?.includes("json") ? await response.json() : null;
  if (response.ok) return body;
  const detail = Array.isArray(body?.detail) ? body.detail.map(({ msg }) => msg).join(" ") : body?.detail;
  throw Object.assign(new Refusal(detail ?? `The server answered ${response.status}.`), {
    body,
    status: response.status,
  });
}

export const get = (path, parameters, signal) =>
  request(parameters ? `${path}?${new URLSearchParams(parameters)}` : path, { signal });

export const send = (method, path, body, signal) =>
  request(path, { method, signal, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const upload = (path, file, signal) => request(path, { method: "POST", signal, body: file });

export const UNREACHABLE = "The server cannot be reached.";
export const reason = (error) => (error instanceof Refusal ? error.message : UNREACHABLE);

/** Wraps an event's handler, so that a failed request is told to the user. */
export const telling =
  (handler) =>
  async (...values) => {
    try {
      return await handler(...values);
    } catch (error) {
      if (error.name === "AbortError") return;
      toast(reason(error));
      if (!(error instanceof Refusal)) console.error(error);
    }
  };

/** Gives a signal for each request of a series, and cancels the one before, whose answer would be stale. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    return (controller = new AbortController()).signal;
  };
}
