// The console's shell: the address after `#` chooses a view.

import { events, session, signIn, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { codePanel } from "./parts/code.js";
import { button, emptyState, loading } from "./parts/widgets.js";
import { followTheme } from "./theme.js";
import { createView } from "./views/create.js";
import { jobView } from "./views/job.js";
import { keyView } from "./views/key.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";

const [view, code, forget, theme] = ["view", "code", "forget", "theme"].map((id) =>
  document.getElementById(id),
);
let leaving = new AbortController();
let arrived = false;

const placeOf = (url) => new URL(url).hash.split("?")[0].split("/").slice(1);

async function chosenView(page) {
  if (!session.caller) await signIn();
  const [section, name, tab] = placeOf(location.href);
  page.query = new URLSearchParams(location.hash.split("?")[1]);
  if (section === "jobs" && name) return jobView(page, name);
  if (section === "new") return createView(page);
  return section === "models" && name ? modelView(page, name, tab) : modelsView(page);
}

/** Views get `page`: `signal` aborts when they are replaced, `refresh` redraws them, and `query` follows `?`. */
async function show({ inPlace = false } = {}) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const slow = setTimeout(() => signal.aborted || inPlace || fill(view, loading("Loading…")), 250);
  const content = await chosenView({ signal, refresh: () => show({ inPlace: true }) }).catch(failure);
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(view, content);

  const { caller } = session;
  code.hidden = !caller;
  forget.hidden = !caller?.keys_required;
  forget.textContent = `Forget ${caller?.role} key`;
  const heading = view.querySelector("h1");
  document.title = `${heading.textContent} · Bayeskeep`;
  heading.tabIndex = -1;
  const first = view.querySelector("[autofocus]") ?? view.querySelector("[aria-current=page]") ?? heading;
  // A keyboard user keeps their place after moving on. On arrival, the page starts at its top as any other.
  if (arrived || first.autofocus) first.focus({ preventScroll: true });
  arrived = true;
  if (!inPlace) scrollTo(0, 0);
}

function failure(error) {
  if (error.status === 401) return keyView(show);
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
  location.reload(); // which also drops what was typed and taught under that key
});
events.addEventListener("unauthorized", () => show());
addEventListener("hashchange", ({ oldURL, newURL }) => {
  const [[, before], [section, now]] = [placeOf(oldURL), placeOf(newURL)];
  // What was said of one model must not seem to be about the next.
  if (before && now && before !== now) document.getElementById("toast").replaceChildren();
  if (before && before !== now && section !== "jobs") events.dispatchEvent(new Event("left"));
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
