// Plain text, and what the other editors borrow from it.

import { h, newId } from "../dom.js";
import { clip } from "../format.js";
import { acceptDrops, isMail } from "../parts/dropping.js";
import { readMessage } from "../parts/inputs.js";
import { markedBox } from "../parts/marked.js";
import { button, hint } from "../parts/widgets.js";

const LARGEST_FILE = 2e6; // bytes; the server's limit for a text is as many characters

/** `request(path, fields)` sends it with more fields, and `content` is equal for equal inputs. */
export const example = (model, input, summary) => ({
  summary: clip(summary, 80),
  content: JSON.stringify(input),
  request: (path, fields) => ({
    path,
    json: { model: model.name, tenant: model.tenant, inputs: [input], ...fields },
  }),
});

export const partsOf = (explanation) => (explanation ? [...explanation.for, ...explanation.against] : []);

export const sampleButtons = (samples, write) =>
  samples.length > 0 &&
  h(
    "div.row.tight",
    hint("Samples:"),
    samples.map(([name, text]) => button(name, () => write(text), { class: "small quiet" })),
  );

export function writingBox({ draft, changed, samples }, title, attributes) {
  const oninput = () => {
    draft.text = marked.box.value;
    changed();
  };
  const marked = markedBox({ id: newId(), oninput, ...attributes });
  marked.box.value = draft.text;
  const write = (text) => {
    marked.box.value = text;
    marked.box.dispatchEvent(new Event("input"));
  };
  const heading = h(
    "div.row.spread",
    h("h2", h("label", { for: marked.box.id }, title)),
    sampleButtons(samples, write),
  );
  return { ...marked, write, element: h("div.stack", heading, marked.element) };
}

async function textOf(file) {
  if (await isMail(file)) {
    const { subject, text } = await readMessage(file);
    return `${subject}\n\n${text}`.trim();
  }
  if (file.size > LARGEST_FILE)
    throw new Error(`${file.name} is too large to try. Data files go under Train.`);
  const text = await file.text();
  if (/[\0\ufffd]/.test(text))
    throw new Error(`${file.name} is neither a message nor UTF-8 text. Open it, and paste its text here.`);
  return text;
}

export function textEditor(context) {
  const { draft, model } = context;
  const placeholder = "Type or paste some text, or drop a text file or a message";
  const { element, mark, write } = writingBox(context, "Text", { placeholder });
  acceptDrops(element, async (file) => write(await textOf(file)));
  return {
    element,
    prompt: "Type some text, and the answer appears here as you go.",
    read: () => (draft.text.trim() ? example(model, draft.text, draft.text) : null),
    mark: (explanation) => mark(partsOf(explanation)),
  };
}
