// The one way to the server, and the key that goes with every request.

import { forgetAll, recall, remember } from "./memory.js";
import { reworded } from "./wording.js";

/** The server's address, with any prefix that a proxy adds. */
export const ROOT = new URL("..", import.meta.url);

const ROLES = ["read", "teach", "admin"];

export const session = {
  /** The answer of /whoami, once signed in. */
  caller: null,
  get headers() {
    const key = recall("key");
    // A header holds bytes, and the server compares a key's UTF-8.
    return key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
  },
};

/**
 * Fires `performed` with each request that a user asked for, `left` when they move on from a model,
 * and `unauthorized` when a key stops working.
 */
export const events = new EventTarget();

export const may = (role) => ROLES.indexOf(session.caller.role) >= ROLES.indexOf(role);

export async function signIn(key) {
  if (key) remember("key", key);
  session.caller = await call({ path: "whoami" });
}

export function signOut() {
  forgetAll();
  session.caller = null;
}

export const modelPath = (name, ...rest) => ["models", name, ...rest].map(encodeURIComponent).join("/");

/** The address of one of a model's pages in the console. What is empty in `query` is left out. */
export function pageOf(name, tab = "try", query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== ""));
  return `#/models/${name}/${tab}${search.size ? `?${search}` : ""}`;
}

export function address({ path, query = {} }) {
  const url = new URL(path, ROOT);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value != null) url.searchParams.append(name, value);
  }
  return url.href;
}

export const methodOf = ({ method, json, file }) => method ?? (json || file ? "POST" : "GET");

export function contentType({ json, file, type }) {
  if (file) return type ?? "application/octet-stream";
  return json && "application/json";
}

/** A request is `{path, method?, query?, signal?}` with a body in `json`, or in `file` and perhaps `type`. */
export async function send(request) {
  const type = contentType(request);
  const response = await fetch(address(request), {
    method: methodOf(request),
    headers: { ...session.headers, ...(type && { "Content-Type": type }) },
    body: request.file ?? JSON.stringify(request.json),
    signal: request.signal,
  }).catch((cause) => {
    request.signal?.throwIfAborted();
    const also = request.file ? ", and choose the file again if it has changed" : "";
    throw new Error(`The server did not answer. Check that it is running${also}.`, { cause });
  });
  if (response.ok) return response;
  if (response.status === 401) {
    const wasSignedIn = session.caller;
    signOut();
    if (wasSignedIn) events.dispatchEvent(new Event("unauthorized"));
  }
  // A proxy's error page is not JSON.
  const { error, code } = await response.json().catch(() => ({}));
  const message = error ?? `The server answered with status ${response.status}. Try again shortly.`;
  throw Object.assign(new Error(reworded(message)), { status: response.status, code });
}

export async function call(request) {
  const response = await send(request);
  return response.status === 204 ? null : response.json();
}

let lastAsked;

/** As `call`, for what the user asked for: the page then shows the latest as curl and Python. */
export async function perform(request, through = call) {
  lastAsked = request;
  const answer = await through(request);
  if (request === lastAsked) events.dispatchEvent(new CustomEvent("performed", { detail: request }));
  return answer;
}

export async function download(request) {
  const response = await perform(request, send);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = request.saveAs;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
