// A data file's first rows, with the columns that will be used and the means to choose others.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, clip, sentence } from "../format.js";
import { field, hint, loading, notice, select, table } from "./widgets.js";

export const FORMATS = "CSV, Excel, JSON, Parquet, or a zip with a folder for each class.";

const withoutFlags = (problem) => problem.replace(/choose with --(label|text)-column.*/, "choose it above");

/** `query` holds the choices as the API takes them. With a `model`, the kind of input is settled. */
export function filePreview({ signal }, file, model) {
  const query = { filename: file.name, input: model?.input };
  const element = h("div.stack", loading(`Reading ${file.name}…`));
  let latest;

  async function load(focused) {
    const asked = (latest = call({ path: "preview", file, query, signal }));
    const content = await asked.then(draw, (error) => notice("error", error.message));
    if (asked !== latest) return;
    fill(element, content);
    element.querySelector(`[name=${focused}]`)?.focus();
  }

  function choice(title, name, options, chosen) {
    const onchange = ({ target }) => {
      query[name] = target.value || undefined;
      if (name === "input") delete query.text_column;
      load(name);
    };
    return field(title, select([["", "Work it out"], ...options], query[name] ?? chosen, { name, onchange }));
  }

  function draw(found) {
    const columns = found.columns.map((column) => [column, column]);
    const input = found.input ?? query.input;
    const role = (column) =>
      column === found.label_column ? "label" : column === found.text_column && "input";
    const heading = (column) => [h("bdi", column), role(column) && [" ", h("span.chip.live", role(column))]];
    const rows = found.rows.slice(0, 6).map((row) => row.map((cell) => h("bdi", clip(cell, 110))));
    return [
      (found.label_column || found.problem) &&
        h(
          "div.fields",
          !model && choice("Kind of input", "input", Object.entries(INPUTS), input),
          choice("Label column", "label_column", columns, found.label_column),
          !["table", "numbers"].includes(input) &&
            choice("Text column", "text_column", columns, found.text_column),
        ),
      found.problem && notice("warning", withoutFlags(found.problem)),
      table("First rows", found.columns.map(heading), rows, "rows"),
      hint(found.notes.map(sentence).join(" · ")),
    ];
  }

  load();
  return { element, query };
}
