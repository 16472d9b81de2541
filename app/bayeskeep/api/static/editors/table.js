// A table's row, with a field for each column.

import { call, modelPath, session } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { markedBox } from "../parts/marked.js";
import { field, form, hint, select } from "../parts/widgets.js";
import { example, partsOf } from "./text.js";

export async function tableEditor({ page, model, changed, draft: { cells } }) {
  const columns = new Map(Object.entries(model.columns).map(([name, { type }]) => [name, type]));
  const features = { path: modelPath(model.name, "features"), query: { top: 200 }, signal: page.signal };
  const { classes } = session.caller.tenant ? { classes: [] } : await call(features);
  const known = Map.groupBy(
    classes.flatMap(({ features }) => features),
    ({ column }) => column,
  );
  const boxes = new Map();
  // The server reads a cell as it is written, but takes a new column's type from its first value.
  const isNewNumber = (name) => columns.get(name) === "number" && !(name in model.columns);

  function cell([name, type]) {
    const oninput = ({ target }) => {
      cells.set(name, target.value);
      changed();
    };
    const title = model.columns[name]?.weight === 0 ? `${name} (not used by the model)` : name;
    if (type === "text") {
      const marked = markedBox({ id: newId(), oninput });
      marked.box.value = cells.get(name) ?? "";
      boxes.set(name, marked);
      return h("div.field.wide", h("label", { for: marked.box.id }, title), marked.element);
    }
    const values = new Set(type === "category" ? known.get(name)?.map(({ feature }) => feature) : []);
    const list = h(
      "datalist",
      { id: newId() },
      [...values].sort().map((value) => h("option", { value })),
    );
    const input = h("input", {
      ...(isNewNumber(name) && { type: "number", step: "any" }),
      value: cells.get(name),
      placeholder: model.columns[name]?.unit ?? type,
      list: values.size > 0 && list.id,
      oninput,
    });
    return h("div", field(title, input), list);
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
  const adding = form(
    add,
    h("div.row.bottom", field("Column name", name), field("Type", type), h("button", "Add")),
  );

  function read() {
    const filled = [...columns.keys()]
      .map((column) => [column, cells.get(column) ?? ""])
      .filter(([, text]) => text.trim());
    const value = (column, text) => (isNewNumber(column) ? Number(text) : text);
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
      [...boxes].filter(([column, { mark }]) =>
        mark(partsOf(explanation).filter((part) => part.column === column)),
      ).length > 0,
  };
}
