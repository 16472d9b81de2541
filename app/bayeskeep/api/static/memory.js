// What this tab remembers across a reload: the key, drafts, and notes beside what the server holds.

const PREFIX = `bayeskeep ${new URL("..", import.meta.url).pathname} `;

export const recall = (name, otherwise) => JSON.parse(sessionStorage.getItem(PREFIX + name)) ?? otherwise;

export function remember(name, value) {
  try {
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(PREFIX + name); // it is too large, and an older draft would mislead
  }
}

export function forgetAll() {
  for (const name of Object.keys(sessionStorage))
    if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
}
