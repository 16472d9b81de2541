// The one way to the server, and the key that goes with every request.

import { forgetAll, held, randomName, recall, remember } from "./memory.js";
import { explained } from "./wording.js";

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
 * Fires `performed` with each request that a user asked for, `left` when that is no longer to be shown,
 * and `unauthorized` when a key stops working.
 */
export const events = new EventTarget();

export const may = (role) => ROLES.indexOf(session.caller.role) >= ROLES.indexOf(role);

export const managesKeys = () =>
  may("admin") && session.caller.models.includes("*") && !session.caller.tenant;

export async function signIn(key) {
  if (key) remember("key", key);
  session.caller = await call({ path: "whoami" });
}

export function signOut() {
  forgetAll();
  session.caller = null;
  events.dispatchEvent(new Event("left"));
}

/** After an erasure: drops every draft, file, step and request that the tab has kept. */
export function forgetInputs() {
  forgetAll("key", "holder");
  events.dispatchEvent(new Event("left"));
}

/** A browser resolves `.` and `..` even when they are escaped, which would name another route. */
function pathOf(...parts) {
  const odd = parts.find((part) => /^\.{0,2}$/.test(part));
  if (odd !== undefined) throw Object.assign(new Error(`Nothing is called “${odd}”.`), { status: 404 });
  return parts.map(encodeURIComponent).join("/");
}

export const modelPath = (name, ...rest) => pathOf("models", name, ...rest);
export const jobPath = (id) => pathOf("jobs", id);

/** The address of one of a model's pages, for the same tenant. What is empty in `query` is left out. */
export function pageOf({ name, tenant }, tab = "try", query = {}) {
  const given = Object.entries({ tenant, ...query }).filter(([, value]) => (value ?? "") !== "");
  return `#/models/${name}/${tab}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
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

/** A request that got no answer keeps its key, so that sending it again gets the answer that was lost. */
function idempotencyKey({ path, query, json, file }) {
  const [asked, last] = [JSON.stringify([path, query, json]), held.get("unanswered")];
  if (last?.asked !== asked || last.file !== file) held.set("unanswered", { asked, file, key: randomName() });
  return { "Idempotency-Key": held.get("unanswered").key };
}

/**
 * A request is `{path, method?, query?, signal?, keepalive?}` with a body in `json`, or in `file` and perhaps
 * `type`. With `once`, it is a lesson that must not happen twice.
 */
async function send(request) {
  const type = contentType(request);
  const response = await fetch(address(request), {
    method: methodOf(request),
    headers: {
      ...session.headers,
      ...(type && { "Content-Type": type }),
      ...(request.once && idempotencyKey(request)),
    },
    body: request.file ?? JSON.stringify(request.json),
    cache: "no-store", // or a browser could keep an example after it was erased
    keepalive: request.keepalive,
    signal: request.signal,
  }).catch((cause) => {
    request.signal?.throwIfAborted();
    const also = request.file ? ", and choose the file again if it has changed" : "";
    throw new Error(`The server did not answer. Check that it is running${also}.`, { cause });
  });
  if (request.once && response.status < 500) held.delete("unanswered");
  if (response.ok) return response;
  if (response.status === 401) {
    const wasSignedIn = session.caller;
    signOut();
    if (wasSignedIn) events.dispatchEvent(new Event("unauthorized"));
  }
  // A proxy's error page is not JSON.
  const fault = { error: `The server answered with status ${response.status}. Try again shortly.` };
  Object.assign(fault, await response.json().catch(() => ({})));
  const { code, fields } = fault;
  throw Object.assign(new Error(explained(fault)), { status: response.status, code, fields });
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
