// Scoring a labelled file without learning it: the live model alone, or two versions side by side.

import { modelPath, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { number, percent, signed } from "../format.js";
import { dataZone } from "./dropping.js";
import { filePreview, uploadOf } from "./preview.js";
import { CLASS_SEARCH, evaluationReport, perClass } from "./report.js";
import {
  browser,
  card,
  field,
  form,
  hint,
  label,
  loading,
  notes,
  select,
  table,
  warnings,
} from "./widgets.js";

function onFile(page, model, { title, controls, verb, query, draw }) {
  const [chosen, result] = [h("div"), h("div.stack")];
  let upload;
  function take(file) {
    fill(result);
    if (!file) return fill(chosen);
    upload = uploadOf(file, upload);
    const preview = filePreview(page, upload, { model });
    async function evaluate() {
      await preview.settled();
      fill(result, loading(`Scoring ${file.name}…`));
      const asked = perform({
        path: modelPath(model.name, "evaluate_file"),
        file,
        query: { ...upload.query, tenant: model.tenant, ...query() },
        signal: page.signal,
      });
      const answer = await asked.finally(() => fill(result));
      fill(result, warnings(answer.warnings), notes(answer.notes), draw(answer, file));
      result.scrollIntoView({ block: "nearest" });
    }
    fill(chosen, form(evaluate, preview.element, h("div", h("button.primary", verb))));
  }
  const about = hint("Nothing is learned from the file, and rows that the model has learned are left out.");
  return [
    card(title, about, controls, dataZone("Drop a labelled file, or choose one", take), chosen),
    result,
  ];
}

export const measuring = (page, model) =>
  onFile(page, model, {
    title: "Measure on a file",
    verb: "Measure",
    query: () => ({}),
    draw: ({ results: [report] }, file) => evaluationReport(`On ${file.name}`, report),
  });

/** `offer(versions)` brings its lists up to date, and leaves the file and the result as they are. */
export function comparing(page, model) {
  const [first, second] = [h("select"), h("select")];
  const element = h(
    "div.stack",
    onFile(page, model, {
      title: "Compare two on a file",
      controls: h("div.fields", field("First", first), field("Second", second)),
      verb: "Compare",
      query: () => ({ versions: [first.value, second.value] }),
      draw: comparison,
    }),
  );
  function offer(versions) {
    const numbers = versions.map(({ version }) => String(version));
    const options = [["live", "Live model"], ...numbers.map((version) => [version, `Version ${version}`])];
    const earlier = numbers.find((version) => version !== String(model.live_version)) ?? numbers[0];
    for (const [list, usual] of [
      [first, earlier],
      [second, "live"],
    ]) {
      const chosen = options.some(([value]) => value === list.value) ? list.value : usual;
      fill(list, versions.length > 0 && [...select(options, chosen).options]);
      list.value = chosen;
    }
    element.hidden = !versions.length;
  }
  return { element, offer };
}

function comparison({ results }, file) {
  const [first, second] = results;
  const names = results.map(({ version }) => (version ? `Version ${version}` : "Live model"));
  const row = (name, a, b) => [
    name,
    percent(a),
    percent(b),
    a === b ? "same" : `${signed(100 * (b - a), 1)} points`,
  ];
  const recalls = new Map(perClass(second.confusion).map((each) => [each.label, each.recall]));
  const change = (each) => Math.abs(recalls.get(each.label) - each.recall);
  const classes = perClass(first.confusion)
    .filter(({ support }) => support > 0)
    .sort((a, b) => change(b) - change(a));
  const classRow = (each) => row(label(each.label), each.recall, recalls.get(each.label));
  const draw = (shown) => table("Recall", ["Recall of", ...names, "Change"], shown.map(classRow), "figures");
  const lead = second.right - first.right;
  const outcome = lead
    ? `${names[lead > 0 ? 1 : 0]} gets ${number(Math.abs(lead))} more right`
    : "Both get as many right";
  const { low, high } = second.difference;
  const chance =
    lead !== 0 && (low > 0 || high < 0 ? " That is more than chance." : " That could be chance.");
  const overall = [
    row("Accuracy", first.accuracy, second.accuracy),
    row("Macro F1", first.macro_f1, second.macro_f1),
  ];
  return card(
    `On ${file.name}`,
    h("p", { role: "status" }, `${outcome}, of ${number(first.examples)}.`, chance),
    table("Overall", ["Overall", ...names, "Change"], overall, "figures"),
    browser(classes, { size: 10, draw, ...CLASS_SEARCH }),
  );
}
