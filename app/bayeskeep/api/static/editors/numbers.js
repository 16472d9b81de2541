// A row of numbers.

import { clip, count } from "../format.js";
import { hint } from "../parts/widgets.js";
import { example, writingBox } from "./text.js";

export function toNumber(text, where) {
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text)))
    return Number(text);
  throw new Error(`${where} is “${clip(text, 30)}”, which is not a number. Write it like 1234.5.`);
}

export function numbersEditor(context) {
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
