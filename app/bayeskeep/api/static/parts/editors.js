// Where an input is written: one editor for each kind of input.
//
// An editor has `element`, `prompt`, `mark(explanation)` and `read()`, which gives an example, or null while
// there is none, or throws what is wrong with it.

import { call, modelPath } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { clip, count } from "../format.js";
import { markedBox } from "./marked.js";
import { acceptDrops, button, dropZone, field, form, hint, select } from "./widgets.js";

// Model-written inputs for the starter models.
const SAMPLES = new Map([
  ["spam text", [
    ["A prize", "Congratulations! You have won a free holiday. Call us before the meeting tomorrow to claim your prize."],
    ["A friend", "Running ten minutes late, can you order me a coffee? See you soon."],
    ["A hard one", "Your parcel is at the front desk. Text me when you are free to collect it."],
  ]],
  ["iris numbers", [["A small flower", "5.1, 3.5, 1.4, 0.2"], ["A large flower", "6.3, 2.8, 5.0, 1.7"]]],
]);
const MESSAGE_SHOWN = 20_000; // bytes of a dropped message; the server gets all of it

/** What was typed for each model, so that it outlasts a visit to another tab. */
const drafts = new Map();

export function editorFor(page, model, changed) {
  const key = `${model.name} ${model.input}`;
  const samples = SAMPLES.get(key) ?? [];
  if (!drafts.has(key)) drafts.set(key, { text: samples[0]?.[1] ?? "", cells: new Map(), file: null });
  const editor = { text: textEditor, mail: mailEditor, numbers: numbersEditor, table: tableEditor }[model.input];
  return editor({ page, model, changed, samples, draft: drafts.get(key) });
}

/** `request(path, fields)` sends it with more fields, and `same` is equal for equal inputs. */
const example = (model, input, summary) => ({
  summary: clip(summary, 80),
  same: JSON.stringify(input),
  request: (path, fields) => ({ path, json: { model: model.name, inputs: [input], ...fields } }),
});

const partsOf = (explanation) => (explanation ? [...explanation.for, ...explanation.against] : []);

function writingBox({ draft, changed, samples }, title, attributes) {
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
  const heading = h("div.row.spread", h("h2", h("label", { for: marked.box.id }, title)), h("div.row.tight", offers));
  return { mark: marked.mark, write, element: h("div.stack", heading, marked.element) };
}

function textEditor(context) {
  const { draft, model } = context;
  const { element, mark } = writingBox(context, "Text", { placeholder: "Type or paste some text" });
  return {
    element,
    prompt: "Type some text, and the answer appears here as you go.",
    read: () => (draft.text.trim() ? example(model, draft.text, draft.text) : null),
    mark: (explanation) => mark(partsOf(explanation)),
  };
}

function mailEditor(context) {
  const { draft, model } = context;
  const { element, mark, write } = writingBox(context, "Message", { placeholder: "Paste a whole message, with its headers" });
  const take = async (file) => {
    write(await file.slice(0, MESSAGE_SHOWN).text());
    draft.file = file; // its bytes are sent, since the box cannot hold other encodings than UTF-8
  };
  element.append(dropZone("Or drop a message", "An .eml file, as a mail program saves it.", take));
  acceptDrops(element.querySelector(".marked"), take);

  function read() {
    const { text, file } = draft;
    if (!text.trim()) return null;
    if (!file) return example(model, text, /^subject: *(.+)/im.exec(text)?.[1] ?? text);
    const request = (path, fields) => ({ path, file, type: "message/rfc822", query: { model: model.name, ...fields } });
    return { summary: file.name, same: file, request };
  }
  return {
    element,
    prompt: "Paste or drop a message, and the answer appears here.",
    read,
    mark: (explanation) => mark(partsOf(explanation).map((part) => ({ ...part, spans: spansOf(part.feature, draft.text) }))),
  };
}

/** The server reads a message decoded, so it gives no spans. Words that stand plainly in the source are found here. */
function spansOf(feature, source) {
  const words = feature.replace(/^subject: ?/, "");
  if (!/^[\p{L}\p{N} ]+$/u.test(words)) return [];
  const text = source.slice(0, MESSAGE_SHOWN);
  const subject = /^subject:(.*)/dim.exec(text)?.indices[1] ?? [0, 0];
  const body = [/^[\w-]+[: ]/.test(text) ? Math.max(text.indexOf("\n\n"), 0) : 0, text.length];
  const [from, to] = words === feature ? body : subject;
  const pattern = new RegExp(`(?<![a-z0-9])${words.replaceAll(" ", "\\W+")}(?![a-z0-9])`, "giu");
  const points = (units) => [...text.slice(0, from + units)].length;
  const matches = [...text.slice(from, to).matchAll(pattern)].slice(0, 20);
  return matches.map(({ 0: found, index }) => [points(index), points(index + found.length)]);
}

function toNumber(text, where) {
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text))) return Number(text);
  throw new Error(`${where} is “${clip(text, 30)}”, which is not a number. Write it like 1234.5.`);
}

function numbersEditor(context) {
  const { draft, model } = context;
  const wanted = model.width ? count(model.width, "number") : "the numbers";
  const { element, mark } = writingBox(context, "Numbers", { placeholder: `Type or paste ${wanted}` });
  element.append(hint(`One row: ${wanted}, with commas or spaces between them.`));

  function read() {
    const row = draft.text.replace(/^[\s[]+|[\s\],]+$/g, "");
    if (!row) return null;
    const numbers = row.split(/\s*[,;]\s*|\s+/).map((text, index) => toNumber(text, `Value ${index + 1}`));
    return numbers.length < model.width ? null : example(model, numbers, row);
  }
  return { element, prompt: `Give ${wanted}, and the answer appears here.`, read, mark: () => mark([]) };
}

async function tableEditor({ page, model, changed, draft: { cells } }) {
  const columns = new Map(Object.entries(model.columns).map(([name, { type }]) => [name, type]));
  const { classes } = await call({ path: modelPath(model.name, "features"), query: { top: 200 }, signal: page.signal });
  const known = Map.groupBy(classes.flatMap(({ features }) => features), ({ column }) => column);
  const boxes = new Map();

  function cell([name, type]) {
    const oninput = ({ target }) => {
      cells.set(name, target.value);
      changed();
    };
    if (type === "text") {
      const marked = markedBox({ id: newId(), oninput });
      marked.box.value = cells.get(name) ?? "";
      boxes.set(name, marked);
      return h("div.field.wide", h("label", { for: marked.box.id }, name), marked.element);
    }
    const values = new Set(type === "category" ? known.get(name)?.map(({ feature }) => feature) : []);
    const list = h("datalist", { id: newId() }, [...values].sort().map((value) => h("option", { value })));
    const input = h("input", { value: cells.get(name), placeholder: type, list: values.size > 0 && list.id, oninput });
    return h("div", field(name, input), list);
  }

  const grid = h("div.fields", [...columns].map(cell));
  const name = h("input", { required: true, pattern: ".*\\S.*" });
  const type = select(["category", "number", "text"].map((each) => [each, each]));
  const add = () => {
    const column = name.value.trim().toLowerCase();
    if (columns.has(column)) throw new Error("The row has that column already.");
    columns.set(column, type.value);
    fill(grid, [...columns].map(cell));
    name.value = "";
  };
  const adding = form(add, h("div.row.bottom", field("Column name", name), field("Type", type), h("button", "Add")));

  function read() {
    const filled = [...cells].filter(([column, text]) => columns.has(column) && text.trim());
    const value = (column, text) => (columns.get(column) === "number" ? toNumber(text.trim(), `“${column}”`) : text);
    const row = Object.fromEntries(filled.map(([column, text]) => [column, value(column, text)]));
    return filled.length ? example(model, row, filled.map((pair) => pair.join(": ")).join(", ")) : null;
  }
  return {
    element: h(
      "div.stack",
      h("h2", "Row"),
      hint("Fill in what you know. An empty column counts as missing."),
      grid,
      h("details", { open: !columns.size }, h("summary", "Add a column"), adding),
    ),
    prompt: "Fill in a column, and the answer appears here.",
    read,
    mark: (explanation) =>
      [...boxes].filter(([column, { mark }]) => mark(partsOf(explanation).filter((part) => part.column === column))).length > 0,
  };
}
