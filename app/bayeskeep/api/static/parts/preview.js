// A data file's first rows, with the columns that will be used and a control for every choice.

import { call } from "../api.js";
import { fill, h, keepingFocus } from "../dom.js";
import { INPUTS, clip } from "../format.js";
import { CONTROLS } from "../wording.js";
import { checkbox, field, loading, notes, notice, select, table, warnings } from "./widgets.js";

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
  header: Object.entries({ true: "Names the columns", false: "Is an example" }),
  label_separator: Object.entries({ ",": "Comma", ";": "Semicolon", "|": "Bar", " ": "Space" }),
  quote: Object.entries({ double: "Double", single: "Single", none: "None" }),
};
const RETYPED = { category_columns: "A category", ignore_columns: "Leave out" };
const COLUMNS = ["label_column", "text_column", "id_column", ...Object.keys(RETYPED)];
const USES = { number: "Number or date", numbers: "Numbers", category: "Words or names", text: "Text" };
const NOTHING = { columns: [], rows: [], sheets: [], uses: {}, notes: [] };

/** A file and the choices for reading it, as the API takes them. A mended file keeps those made before. */
export const uploadOf = (file, before) => ({
  file,
  query: before?.file.name === file.name ? before.query : { filename: file.name },
});

/**
 * With a `model`, the file is read as that model reads it, or `afresh` as retraining it would.
 * `changed` is told, after each reading, whether the file can be used.
 * `settled()` waits for the last reading, and throws if a choice is still to be made.
 */
export function filePreview(
  { signal },
  { file, query, failure },
  { model, afresh, labelled = true, changed } = {},
) {
  const element = h("div.stack", loading(`Reading ${file.name}…`));
  const more = h("details", { open: Boolean(failure) });
  let latest;

  async function read(first) {
    const asked = { ...query, model: model?.name, afresh: afresh || undefined, labelled };
    const found = await call({ path: "preview", file, query: asked, signal });
    return first && recallColumns(found) ? read() : found;
  }

  /** The columns that the model was trained with are chosen again, where the file has them. */
  function recallColumns(found) {
    const { label, inputs } = model?.headings ?? {};
    const known = { label_column: labelled && label, text_column: model?.input === "text" && inputs?.[0] };
    const missed = Object.entries(known).filter(
      ([name, column]) => !query[name] && found[name] !== column && found.columns.includes(column),
    );
    Object.assign(query, Object.fromEntries(missed));
    return missed.length > 0;
  }

  async function load(first) {
    const asked = (latest = read(first).catch((error) => ({ ...NOTHING, error })));
    const found = await asked;
    if (asked !== latest || signal.aborted) return;
    keepingFocus(element, () => fill(element, draw(found)));
    changed?.(!found.error && !found.problem);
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

  function heading(column, place, found) {
    const use = found.uses[column];
    const chosen = Object.keys(RETYPED).find((name) => query[name]?.includes(column));
    const free = (!model || afresh) && !["label", "id"].includes(use) && column !== query.label_column;
    const byColumn = found.input !== "text" && !/--label-/.test(found.problem);
    if (!free || !(chosen || byColumn))
      return [h("bdi", column), use && [" ", h("span.chip.live", USES[use] ? "input" : use)]];
    const onchange = ({ target }) => {
      for (const name of Object.keys(RETYPED))
        query[name] = [
          ...(query[name] ?? []).filter((each) => each !== column),
          ...(name === target.value ? [column] : []),
        ];
      load();
    };
    const usual = chosen || found.problem ? "Work it out" : (USES[use] ?? "Not used");
    const attributes = { name: `use-${place}`, "aria-label": `Use of ${column}`, onchange };
    return [h("bdi", column), select([["", usual], ...Object.entries(RETYPED)], chosen, attributes)];
  }

  function draw(found) {
    const named = (names) => names.map((name) => [name, name]);
    const [columns, input] = [named(found.columns), found.input ?? query.input ?? model?.input];
    const tabular = found.columns.length > 0 && (found.problem || Object.keys(found.uses).length > 0);
    const rows = found.rows.slice(0, 6).map((row) => row.map((cell) => h("bdi", clip(cell, 110))));
    const skip = { name: "skip", onchange: ({ target }) => choose("skip_unlabelled", target.checked) };
    fill(
      more,
      h("summary", "More ways to read the file"),
      h(
        "div.fields",
        tabular && choice("id_column", columns, "", "None"),
        Object.entries(RARE).map(([name, options]) =>
          choice(name, options, undefined, name === "label_separator" ? "Nothing" : undefined),
        ),
      ),
      labelled && checkbox(CONTROLS.skip_unlabelled, { checked: query.skip_unlabelled, ...skip }).element,
    );
    more.open ||= Boolean(found.error) || /--(?!label-|text-|sheet|input)/.test(found.problem ?? "");
    more.open ||= /--label-separator/.test(found.warnings);
    return [
      h(
        "div.fields",
        found.sheets.length > 1 && choice("sheet", named(found.sheets)),
        (!model || afresh) && (tabular || query.input) && choice("input", Object.entries(INPUTS), input),
        labelled && (tabular || query.label_column) && choice("label_column", columns, found.label_column),
        (query.text_column || (tabular && !["table", "numbers"].includes(input))) &&
          choice("text_column", columns, found.text_column),
      ),
      found.error ? notice("error", found.error.message) : warnings(found.problem ? [found.problem] : []),
      warnings(found.warnings),
      found.columns.length > 0 &&
        table(
          "First rows",
          found.columns.map((column, place) => (tabular ? heading(column, place, found) : column)),
          rows,
          "rows",
        ),
      notes(found.notes.map((note) => note.replace(`${file.name}: `, ""))),
      failure && warnings([`The last try failed: ${failure}`]),
      more,
    ];
  }

  async function settled() {
    const { problem } = await latest;
    if (problem) throw new Error("The file cannot be used yet: see the note above.");
  }

  load(true);
  return { element, settled };
}
