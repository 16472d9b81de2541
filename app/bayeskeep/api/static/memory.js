// What this tab remembers. All of it is here, so that all of it can be forgotten.

const PREFIX = `bayeskeep ${new URL("..", import.meta.url).pathname} `;

/** What lasts until a reload, such as a file. */
export const held = new Map();

export const recall = (name, otherwise) => JSON.parse(sessionStorage.getItem(PREFIX + name)) ?? otherwise;

/** It lasts until the tab is closed. */
export function remember(name, value) {
  try {
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(PREFIX + name); // it is too large, and an older draft would mislead
  }
}

export function forgetAll(...except) {
  held.clear();
  for (const name of Object.keys(sessionStorage)) {
    if (name.startsWith(PREFIX) && !except.includes(name.slice(PREFIX.length)))
      sessionStorage.removeItem(name);
  }
}

/** `crypto.randomUUID` is not offered to a page that came over plain HTTP. */
export const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
