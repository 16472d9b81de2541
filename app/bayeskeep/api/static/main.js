// The console's shell: the address after `#` chooses a view.

import { events, managesKeys, session, signIn, signOut } from "./api.js";
import { fill, h, keepingFocus } from "./dom.js";
import { sentence } from "./format.js";
import { codePanel } from "./parts/code.js";
import { button, emptyState, loading } from "./parts/widgets.js";
import { followTheme } from "./theme.js";
import { createView } from "./views/create.js";
import { jobView } from "./views/job.js";
import { keysView } from "./views/keys.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { signInView } from "./views/signin.js";

const [view, code, keys, forget, theme] = ["view", "code", "keys", "forget", "theme"].map((id) =>
  document.getElementById(id),
);
let leaving = new AbortController();
let arrived = false;

function placeOf(url) {
  const [path, ...rest] = new URL(url).hash.split("?");
  const [, section, name, tab] = path.split("/");
  return { section, name, tab, query: new URLSearchParams(rest.join("?")) };
}

async function chosenView(page) {
  if (!session.caller) await signIn();
  const { section, name, tab, query } = placeOf(location.href);
  page.query = query;
  if (section === "keys") return keysView(page);
  if (section === "jobs" && name) return jobView(page, name);
  if (section === "new") return createView(page);
  return section === "models" && name ? modelView(page, name, tab) : modelsView(page);
}

/** Views get `page`: `signal` aborts when they are replaced, `refresh` redraws them, and `query` follows `?`. */
async function show({ inPlace = false } = {}) {
  leaving.abort(Object.assign(new DOMException("The page was replaced.", "AbortError"), { inPlace }));
  const { signal } = (leaving = new AbortController());
  const slow = setTimeout(() => signal.aborted || inPlace || fill(view, loading("Loading…")), 250);
  const content = await chosenView({ signal, refresh: () => show({ inPlace: true }) }).catch(failure);
  clearTimeout(slow);
  if (signal.aborted) return;
  keepingFocus(view, () => fill(view, content));

  const { caller } = session;
  code.hidden = !caller;
  keys.hidden = !caller || !managesKeys();
  forget.hidden = !caller?.keys_required;
  forget.textContent = `Forget ${caller?.role} key`;
  const heading = view.querySelector("h1");
  const tenant = view.querySelector(".tenant bdi")?.textContent;
  document.title = [heading.textContent, tenant, "Bayeskeep"].filter(Boolean).join(" · ");
  heading.tabIndex = -1;
  const first = view.querySelector("[autofocus]") ?? view.querySelector("[aria-current=page]") ?? heading;
  // A keyboard user keeps their place after moving on. On arrival, the page starts at its top as any other.
  if ((arrived || first.autofocus) && !view.contains(document.activeElement))
    first.focus({ preventScroll: true });
  arrived = true;
  if (!inPlace) scrollTo(0, 0);
}

function failure(error) {
  if (error.status === 401) return signInView(show);
  const missing = error.status === 404;
  return [
    h("h1", missing ? "Not found" : "This page could not load"),
    emptyState(
      sentence(error.message),
      missing ? h("a.button", { href: "#/" }, "See all models") : button("Try again", () => show()),
    ),
  ];
}

forget.addEventListener("click", () => {
  signOut();
  show();
});
events.addEventListener("unauthorized", () => show());
addEventListener("hashchange", ({ oldURL, newURL }) => {
  const [before, now] = [placeOf(oldURL), placeOf(newURL)];
  const moved =
    before.name && (before.name !== now.name || before.query.get("tenant") !== now.query.get("tenant"));
  // What was said of one model or tenant must not seem to be about the next.
  if (moved && now.name) document.getElementById("toast").replaceChildren();
  if (moved && now.section !== "jobs") events.dispatchEvent(new Event("left"));
  show();
});
// A double click is one action, even if the first click has put another button under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button, a")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
// A file dropped beside its target would replace the console in this tab.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

followTheme(theme);
code.append(codePanel());
show();
