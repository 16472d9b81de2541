// Where an input is written: one editor for each kind of input.
//
// An editor has `element`, `prompt`, `mark(explanation)` and `read()`, which gives an example, or null while
// there is none, or throws what is wrong with it.

import { held, recall, remember } from "../memory.js";
import { mailEditor } from "./mail.js";
import { numbersEditor } from "./numbers.js";
import { tableEditor } from "./table.js";
import { textEditor } from "./text.js";

// Model-written inputs for the starter models.
const SAMPLES = new Map([
  [
    "spam text",
    [
      [
        "A prize",
        "Congratulations! You have won a free cash prize. Click the link to claim your reward before the meeting.",
      ],
      ["A friend", "Running ten minutes late, can you order me a coffee? See you soon."],
      ["A hard one", "Your parcel is at the front desk. Text me when you are free to collect it."],
    ],
  ],
  [
    "iris numbers",
    [
      ["A small flower", "5.1, 3.5, 1.4, 0.2"],
      ["A large flower", "6.3, 2.8, 5.0, 1.7"],
    ],
  ],
]);

/** What was typed for a model outlasts a visit to another page and, unless it is a file, a reload. */
export function editorFor(page, model, onChange) {
  const samples = SAMPLES.get(`${model.name} ${model.input}`) ?? [];
  const key = `draft ${model.name} ${model.input}`;
  if (!held.has(key)) {
    const { text, cells } = recall(key, { text: samples[0]?.[1] ?? "" });
    held.set(key, { text, cells: new Map(cells), file: null });
  }
  const draft = held.get(key);
  const changed = () => {
    remember(key, { text: draft.file ? "" : draft.text, cells: [...draft.cells] });
    onChange();
  };
  const editors = { text: textEditor, mail: mailEditor, numbers: numbersEditor, table: tableEditor };
  return editors[model.input]({ page, model, changed, samples, draft });
}
