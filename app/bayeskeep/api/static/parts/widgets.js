// The small pieces that every view is made of.

import { fill, h, newId } from "../dom.js";
import { labelText, number, sentence } from "../format.js";

const PAUSE = 250; // milliseconds without a keystroke before searching

export const card = (title, ...content) => h("section.card", h("h2", title), content);

export const hint = (...content) => h("p.hint", content);

/** A class's name, or a list of tags. It may be a number or a boolean, may read from right to left, and wraps at underscores. */
export const label = (value) =>
  h(
    "bdi",
    labelText(value)
      .split(/(?<=_)/)
      .map((piece, index) => [index > 0 && h("wbr"), piece]),
  );

export const loading = (text) => h("p.loading", { role: "status" }, text);

export const emptyState = (text, ...actions) =>
  h("div.empty", h("p", text), actions.some(Boolean) && h("div.row", actions));

export const notice = (kind, text) =>
  h(`p.notice.${kind}`, { role: kind === "error" && "alert" }, sentence(text));

/** The server's warnings, and its notes. */
export const warnings = (texts = []) => texts.map((text) => notice("warning", text));
export const notes = (texts) =>
  texts.length > 0 &&
  h(
    "ul.hint.notes",
    texts.map((text) => h("li", sentence(text))),
  );

export const link = (text, href, style) => h("a", { href, class: style }, text);

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export const meter = (share) => h("span.meter", { "--share": share, "aria-hidden": "true" });

let fading;
export function toast(text, kind = "success") {
  const region = fill(document.getElementById("toast"), notice(kind, text));
  clearTimeout(fading);
  fading = setTimeout(() => fill(region), kind === "error" ? 15_000 : 6000);
}

/** A handler that runs once at a time. The control is not disabled meanwhile, which would lose the focus. */
function guarded(action, onError) {
  return async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      if (error.name !== "AbortError") onError(error);
    } finally {
      control.ariaBusy = null;
    }
  };
}

export function button(content, action, attributes = {}) {
  const onclick = guarded(action, (error) => toast(error.message, "error"));
  return h("button", { type: "button", onclick, ...attributes }, content);
}

export function copyButton(element) {
  async function copy() {
    // Browsers give the clipboard only to HTTPS and to this machine.
    if (navigator.clipboard) await navigator.clipboard.writeText(element.textContent);
    else getSelection().selectAllChildren(element);
    control.textContent = navigator.clipboard ? "Copied" : "Now press Ctrl+C";
    setTimeout(() => (control.textContent = "Copy"), 3000);
  }
  const control = button("Copy", copy, { class: "small", "aria-live": "polite" });
  return control;
}

/** `search` gets the text after each pause in typing. */
export function searchBox({ signal }, search, attributes) {
  let timer;
  const run = () =>
    search(box.value.trim()).catch((error) => signal.aborted || toast(error.message, "error"));
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || run(), PAUSE);
  };
  const box = h("input", { type: "search", autocomplete: "off", oninput, ...attributes });
  return box;
}

/** What `submit` throws is shown under the form. */
export function form(submit, ...content) {
  const fault = h("div.fault");
  const run = () => fill(fault) && submit();
  const onsubmit = guarded(run, (error) => fill(fault, notice("error", error.message)));
  return h("form.stack", { onsubmit }, content, fault);
}

export function field(name, control, help) {
  control.id ||= newId();
  const helpId = help && newId();
  if (help) control.setAttribute("aria-describedby", helpId);
  return h(
    "div.field",
    h("label", { for: control.id }, name),
    control,
    help && h("p.hint", { id: helpId }, help),
  );
}

export function checkbox(text, attributes = {}, help) {
  const box = h("input", { type: "checkbox", ...attributes });
  return { box, element: h("label.check", box, h("span", text, help && h("span.hint", help))) };
}

/** `options` are pairs of a value and its text. */
export const select = (options, chosen, attributes = {}) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** Buttons of which one is pressed. `choose` is called at once, with `first` if that is one. */
export function toggle(name, options, choose, first) {
  const press = (chosen) => {
    buttons.forEach((each, index) => (each.ariaPressed = String(index === chosen)));
    choose(options[chosen][0]);
  };
  const buttons = options.map(([, text], index) => button(text, () => press(index)));
  press(
    Math.max(
      options.findIndex(([value]) => value === first),
      0,
    ),
  );
  return h("div.toggle", { role: "group", "aria-label": name }, buttons);
}

/** It takes the focus, so that the keyboard can scroll it. */
export const scroller = (name, content) =>
  h("div.scroller", { tabindex: 0, role: "group", "aria-label": name }, content);

export const table = (name, headings, rows, style = "plain") =>
  scroller(
    name,
    h(
      `table.${style}`,
      h(
        "thead",
        h(
          "tr",
          headings.map((heading) => h("th", { scope: "col" }, heading)),
        ),
      ),
      h(
        "tbody",
        rows.map(([first, ...rest]) =>
          h(
            "tr",
            h("th", { scope: "row" }, first),
            rest.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

/** The first `size` items as `draw` shows them and, if there are more, a search and a way to see the rest. */
export function browser(items, { size, nameOf, draw, search }) {
  if (items.length <= size) return draw(items);
  const list = h("div.stack");
  const box = h("input", {
    type: "search",
    placeholder: search,
    "aria-label": search,
    oninput: () => show(size),
  });
  function show(most) {
    const wanted = box.value.trim().toLowerCase();
    const found = items.filter((item) => String(nameOf(item)).toLowerCase().includes(wanted));
    const more = () => {
      show(most + 100);
      box.focus({ preventScroll: true });
    };
    fill(
      list,
      found.length ? draw(found.slice(0, most)) : hint("No class has that in its name."),
      found.length > most &&
        h("div", button(`Show more (${number(found.length - most)} left)`, more, { class: "small" })),
    );
  }
  show(size);
  return h("div.stack", box, list);
}
