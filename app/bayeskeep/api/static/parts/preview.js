// A data file's first rows, with the columns that will be used and a control for every choice.

import { call } from "../api.js";
import { fill, h, keepingFocus } from "../dom.js";
import { INPUTS, clip } from "../format.js";
import { CONTROLS, explained } from "../wording.js";
import { button, checkbox, field, loading, notes, notice, select, table, warnings } from "./widgets.js";

const ENCODINGS = [
  ["utf-8", "UTF-8"],
  ["utf-16-le", "UTF-16"],
  ["cp1252", "Western (cp1252)"],
  ["cp1250", "Central European (cp1250)"],
  ["cp1251", "Cyrillic (cp1251)"],
  ["cp1253", "Greek (cp1253)"],
  ["cp1254", "Turkish (cp1254)"],
  ["cp1255", "Hebrew (cp1255)"],
  ["cp1256", "Arabic (cp1256)"],
  ["cp874", "Thai (cp874)"],
  ["gb18030", "Simplified Chinese (GB18030)"],
  ["big5", "Traditional Chinese (Big5)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["cp949", "Korean (cp949)"],
];
const RARE = {
  encoding: ENCODINGS,
  separator: Object.entries({ ",": "Comma", ";": "Semicolon", tab: "Tab", "|": "Bar", space: "Space" }),
  decimal: Object.entries({ ".": "Point, as in 3,750.5", ",": "Comma, as in 3.750,5" }),
  day_first: Object.entries({ true: "Day first, as in 31/12", false: "Month first, as in 12/31" }),
  header: Object.entries({ true: "Names the columns", false: "Is an example" }),
  label_separator: Object.entries({ ",": "Comma", ";": "Semicolon", "|": "Bar", " ": "Space" }),
  quote: Object.entries({ double: "Double", single: "Single", none: "None" }),
};
const TICKED = ["skip_unlabelled", "exact_labels"];
const TYPES = { number: "A number", date: "A date", category: "A category", text: "Text" };
const LEFT_OUT = "ignore";
const COLUMNS = ["label_column", "text_column", "id_column", "column_type", "ignore_columns"];
const NOTHING = {
  columns: [],
  rows: [],
  sheets: [],
  uses: {},
  types: {},
  possible_types: {},
  notes: [],
  warnings: [],
};

/** The options that would mend a preview's problem or a job's failure. */
const wanted = (fault) => Object.keys(fault?.fields?.options ?? {});

/** A file and the choices for reading it, as the API takes them. A mended file keeps those made before. */
export const uploadOf = (file, before) => ({
  file,
  query: before?.file.name === file.name ? before.query : { filename: file.name },
});

/**
 * With a `model`, the file is read as that model reads it, or `afresh` as retraining it would.
 * `changed` is told, after each reading, whether the file can be used.
 * `settled()` waits for the last reading, and throws if the file cannot be used as it is.
 */
export function filePreview(
  { signal },
  { file, query, failure },
  { model, afresh, labelled = true, changed } = {},
) {
  const element = h("div.stack", loading(`Reading ${file.name}…`));
  const more = h("details");
  let latest;

  async function load() {
    const asked = { ...query, model: model?.name, afresh: afresh || undefined, labelled };
    const reading = (latest = call({ path: "preview", file, query: asked, signal }).then(
      (found) => ({ ...found, problem: found.problem && explained({ ...found, message: found.problem }) }),
      ({ message, fields }) => ({ ...NOTHING, problem: message, fields }),
    ));
    const found = await reading;
    if (reading !== latest || signal.aborted) return;
    keepingFocus(element, () => fill(element, draw(found)));
    changed?.(!found.problem);
  }

  function choose(name, value) {
    query[name] = value || undefined;
    const stale = { input: ["text_column"], sheet: COLUMNS, header: COLUMNS, separator: COLUMNS }[name];
    for (const each of stale ?? []) delete query[each];
    load();
  }

  function choice(name, options, found, none = "Work it out") {
    const onchange = ({ target }) => choose(name, target.value);
    return field(CONTROLS[name], select([["", none], ...options], query[name] ?? found, { name, onchange }));
  }

  /** Each column of a table can be given a type, or be left out. */
  function heading(column, place, found) {
    const [use, typed] = [found.uses[column], (type) => `${column}=${type}`];
    const chosen = query.ignore_columns?.includes(column)
      ? LEFT_OUT
      : Object.keys(TYPES).find((type) => query.column_type?.includes(typed(type)));
    const role = column === query.label_column ? "label" : ["label", "id"].find((each) => each === use);
    if (role || (model && !afresh) || wanted(found).includes("label_column"))
      return [h("bdi", column), (role ?? use) && [" ", h("span.chip.live", role ?? "input")]];
    const onchange = ({ target: { value } }) => {
      query.ignore_columns = (query.ignore_columns ?? []).filter((each) => each !== column);
      query.column_type = (query.column_type ?? []).filter((each) => each !== typed(chosen));
      if (value === LEFT_OUT) query.ignore_columns.push(column);
      else if (value) query.column_type.push(typed(value));
      load();
    };
    const { type = use, why } = found.types[column] ?? {};
    const usual =
      chosen || found.problem ? "Work it out" : `${TYPES[type] ?? (use ? "Numbers" : "Not used")} (found)`;
    const options = [
      ["", usual],
      ...(found.possible_types[column] ?? []).map((each) => [each, TYPES[each]]),
      [LEFT_OUT, "Leave out"],
    ];
    const attributes = { name: `use-${place}`, "aria-label": `Use of ${column}`, title: why, onchange };
    return [h("bdi", column), select(options, chosen, attributes)];
  }

  function tick(name) {
    const onchange = ({ target }) => choose(name, target.checked);
    return checkbox(CONTROLS[name], { name, checked: query[name], onchange }).element;
  }

  function draw(found) {
    // Most files need their label column chosen, which is a question and no fault.
    const asksLabel = wanted(found).includes("label_column") && !query.label_column;
    const named = (names) => names.map((name) => [name, name]);
    const [columns, input] = [named(found.columns), found.input ?? query.input ?? model?.input];
    const tabular = found.columns.length > 0 && (found.problem || Object.keys(found.uses).length > 0);
    const rows = found.rows.slice(0, 6).map((row) => row.map((cell) => h("bdi", clip(cell, 110))));
    fill(
      more,
      h("summary", "More ways to read the file"),
      h(
        "div.fields",
        tabular && choice("id_column", columns, "", "None"),
        Object.entries(RARE).map(([name, options]) =>
          choice(name, options, name === "label_separator" ? found.label_separator : undefined),
        ),
      ),
      labelled && TICKED.map(tick),
    );
    more.open ||= [found, failure].flatMap(wanted).some((name) => name in RARE || TICKED.includes(name));
    return [
      h(
        "div.fields",
        found.sheets.length > 1 && choice("sheet", named(found.sheets)),
        (!model || afresh) &&
          ((tabular && !asksLabel) || query.input) &&
          choice("input", Object.entries(INPUTS), input),
        labelled &&
          (tabular || query.label_column) &&
          choice("label_column", columns, found.label_column, asksLabel ? "Choose one" : undefined),
        (query.text_column || (tabular && !asksLabel && !["table", "numbers"].includes(input))) &&
          choice("text_column", columns, found.text_column),
      ),
      found.problem &&
        (asksLabel
          ? notice("info", "Choose the column that holds the labels.")
          : notice("error", found.problem)),
      warnings(found.warnings),
      found.likely_label_separator &&
        (!model || afresh) &&
        h(
          "div",
          button("Read them as several tags", () => choose("label_separator", found.likely_label_separator)),
        ),
      found.columns.length > 0 &&
        table(
          "First rows",
          found.columns.map((column, place) => (tabular ? heading(column, place, found) : column)),
          rows,
          "rows",
        ),
      notes(found.notes),
      failure && warnings([`The last try failed: ${explained(failure)}`]),
      more,
    ];
  }

  async function settled() {
    const { problem } = await latest;
    if (problem) throw new Error("The file cannot be used yet: see above.");
  }

  load();
  return { element, settled };
}
