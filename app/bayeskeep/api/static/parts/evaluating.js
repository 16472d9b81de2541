// Scoring a labelled file without learning it: the live model alone, or two versions side by side.

import { modelPath, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { number, percent, signed } from "../format.js";
import { carried } from "./carrying.js";
import { dataZone } from "./dropping.js";
import { filePreview, uploadOf } from "./preview.js";
import { CLASS_SEARCH, evaluationReport, perClass } from "./report.js";
import {
  browser,
  card,
  checkbox,
  field,
  form,
  hint,
  label,
  loading,
  select,
  table,
  warnings,
} from "./widgets.js";

function onFile(page, model, { title, controls, verb, query, draw }) {
  const [chosen, result] = [h("div"), h("div.stack")];
  let upload;
  function take(file) {
    upload = uploadOf(file, upload);
    const preview = filePreview(page, upload, { model });
    async function evaluate() {
      await preview.settled();
      fill(result, loading(`Scoring ${file.name}…`));
      const asked = perform({
        path: modelPath(model.name, "evaluate_file"),
        file,
        query: { ...upload.query, ...query() },
        signal: page.signal,
      });
      const answer = await asked.finally(() => fill(result));
      fill(result, warnings(answer.warnings), draw(answer, file));
      result.scrollIntoView({ block: "nearest" });
    }
    fill(result);
    fill(chosen, form(evaluate, preview.element, h("div", h("button.primary", verb))));
  }
  const about = hint(
    "Nothing is learned from the file. For a fair figure, use examples that the model has not been taught.",
  );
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
    draw: (report, file) => evaluationReport(`On ${file.name}`, report),
  });

/** `offer(versions)` brings its lists up to date, and leaves the file and the result as they are. */
export function comparing(page, model) {
  const [first, second] = [h("select"), h("select")];
  const lessons = checkbox("Score each version with the lessons that it would keep");
  const element = h(
    "div.stack",
    onFile(page, model, {
      title: "Compare two on a file",
      controls: [h("div.fields", field("First", first), field("Second", second)), lessons.element],
      verb: "Compare",
      query: () => ({ versions: [first.value, second.value], ...(lessons.box.checked && carried(model)) }),
      draw: comparison,
    }),
  );
  function offer(versions) {
    const numbers = versions.map(({ version }) => String(version));
    const options = [["live", "Live model"], ...numbers.map((version) => [version, `Version ${version}`])];
    const asked = page.query.get("compare");
    const earlier = numbers.find((version) => version !== String(model.live_version)) ?? numbers[0];
    for (const [list, usual] of [
      [first, asked ? "live" : earlier],
      [second, asked ?? "live"],
    ]) {
      const chosen = options.some(([value]) => value === list.value) ? list.value : usual;
      fill(list, versions.length > 0 && [...select(options, chosen).options]);
      list.value = chosen;
    }
    element.hidden = !versions.length;
    lessons.element.hidden = !model.lessons;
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
  const overall = [
    row("Accuracy", first.accuracy, second.accuracy),
    row("Macro F1", first.macro_f1, second.macro_f1),
  ];
  return card(
    `On ${file.name}`,
    h("p", { role: "status" }, `${outcome}, of ${number(first.examples)}.`),
    table("Overall", ["Overall", ...names, "Change"], overall, "figures"),
    browser(classes, { size: 10, draw, ...CLASS_SEARCH }),
  );
}
