// A row of numbers: a field for each while they are few, and otherwise one box.

import { h } from "../dom.js";
import { count, oneLine, valueName } from "../format.js";
import { field, hint } from "../parts/widgets.js";
import { example, sampleButtons, writingBox } from "./text.js";

const MOST_FIELDS = 24;

/** A row as it is pasted: from a spreadsheet with tabs, or else with semicolons, commas or spaces. */
function cellsOf(text) {
  const row = text.replace(/^[ \n[]+|[\s\]]+$/g, "");
  return row.split(["\t", ";", ","].find((mark) => row.includes(mark)) ?? /\s+/).map((cell) => cell.trim());
}

export function numbersEditor(context) {
  const { model } = context;
  const { element, cells } = (model.width && model.width <= MOST_FIELDS ? fields : box)(context);

  function read() {
    const given = cells().map((text) => text.trim() || null); // the server reads each as it is written
    while (given.at(-1) === null) given.pop();
    if (!given.length) return null;
    const numbers = Array.from({ length: Math.max(model.width, given.length) }, (_, at) => given[at] ?? null);
    return example(model, numbers, oneLine(numbers, {}));
  }
  return { element, prompt: "Give some numbers, and the answer appears here.", read, mark: () => false };
}

function fields({ draft, model, changed, samples }) {
  const cells = () => inputs.map(({ value }) => value);
  const oninput = () => {
    draft.text = `${cells().join(";")};`;
    changed();
  };
  const write = (text) => {
    const given = cellsOf(text);
    inputs.forEach((input, place) => (input.value = given[place] ?? ""));
  };
  const take = (text) => oninput(write(text));
  const onpaste = (event) => {
    const text = event.clipboardData.getData("text");
    if (model.width < 3 || cellsOf(text).length !== model.width) return;
    event.preventDefault();
    take(text);
  };
  const inputs = Array.from({ length: model.width }, () => h("input", { oninput, onpaste }));
  write(draft.text);
  const element = h(
    "div.stack",
    h("div.row.spread", h("h2", "Numbers"), sampleButtons(samples, take)),
    h(
      "div.fields",
      inputs.map((input, place) => field(valueName(model, place), input)),
    ),
    hint("An empty field counts as missing. A whole row can be pasted into any of them."),
  );
  return { element, cells };
}

function box(context) {
  const { draft, model } = context;
  const wanted = model.width ? count(model.width, "number") : "the numbers";
  const { element } = writingBox(context, "Numbers", { placeholder: `Type or paste ${wanted}` });
  element.append(
    hint(`One row: ${wanted}, with commas or spaces between them. Any left out count as missing.`),
  );
  return { element, cells: () => cellsOf(draft.text) };
}
