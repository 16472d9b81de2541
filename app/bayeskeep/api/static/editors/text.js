// Plain text, and what the other editors borrow from it.

import { h, newId } from "../dom.js";
import { clip } from "../format.js";
import { markedBox } from "../parts/marked.js";
import { button, hint } from "../parts/widgets.js";

/** `request(path, fields)` sends it with more fields, and `same` is equal for equal inputs. */
export const example = (model, input, summary) => ({
  summary: clip(summary, 80),
  same: JSON.stringify(input),
  request: (path, fields) => ({ path, json: { model: model.name, inputs: [input], ...fields } }),
});

export const partsOf = (explanation) => (explanation ? [...explanation.for, ...explanation.against] : []);

export function writingBox({ draft, changed, samples }, title, attributes) {
  const oninput = () => {
    Object.assign(draft, { text: marked.box.value, file: null });
    changed();
  };
  const marked = markedBox({ id: newId(), oninput, ...attributes });
  marked.box.value = draft.text;
  const write = (text) => {
    marked.box.value = text;
    marked.box.dispatchEvent(new Event("input"));
  };
  const offers = samples.map(([name, text]) => button(name, () => write(text), { class: "small quiet" }));
  const heading = h(
    "div.row.spread",
    h("h2", h("label", { for: marked.box.id }, title)),
    offers.length > 0 && h("div.row.tight", hint("Samples:"), offers),
  );
  return { mark: marked.mark, write, element: h("div.stack", heading, marked.element) };
}

export function textEditor(context) {
  const { draft, model } = context;
  const { element, mark } = writingBox(context, "Text", { placeholder: "Type or paste some text" });
  return {
    element,
    prompt: "Type some text, and the answer appears here as you go.",
    read: () => (draft.text.trim() ? example(model, draft.text, draft.text) : null),
    mark: (explanation) => mark(partsOf(explanation)),
  };
}
