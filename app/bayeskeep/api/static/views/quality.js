// Quality: the record of predictions made just before each lesson, and what sets each class apart.

import { may, modelPath, pageOf, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { feature, number, percent } from "../format.js";
import { accuracyChart } from "../parts/charts.js";
import { measuring } from "../parts/evaluating.js";
import { outgrownNotice } from "../parts/rebuilding.js";
import { CLASS_SEARCH, breakdown, reportOf, trainingReport } from "../parts/report.js";
import { browser, card, emptyState, facts, hint, label, link, toggle } from "../parts/widgets.js";

export async function qualityView(page, model) {
  const [{ classes }, report] = await Promise.all([
    perform({ path: modelPath(model.name, "features"), query: { top: 8 }, signal: page.signal }),
    reportOf(page, model, model.based_on_version),
  ]);
  const examplesOf =
    may("teach") && model.kept_examples > 0
      ? (cell) => pageOf(model.name, "examples", { label: cell.label, predicted: cell.predicted })
      : undefined;
  const when = report?.held_out ? "on its held-out rows" : "when it was trained";
  const trained = report && trainingReport(report, `Version ${model.based_on_version}, ${when}`, examplesOf);
  const running = model.quality.all_time.scored > 0 && record(model.quality, examplesOf);
  return [
    outgrownNotice(model),
    running || trained ? [running, trained] : noRecord(model),
    model.examples > 0 && [telling(classes, model), measuring(page, model)],
  ];
}

const noRecord = ({ name }) =>
  card(
    "Running accuracy",
    emptyState(
      "No record yet. The model predicts each example just before it is labelled or added, and how often it was right appears here.",
      may("teach") && link("Label some inputs", pageOf(name, "label"), "button"),
    ),
  );

function record({ all_time: allTime, recent, history }, examplesOf) {
  const details = h("div");
  const windows = toggle(
    "Examples counted",
    [
      [recent, `Last ${number(recent.scored)}`],
      [allTime, "All time"],
    ],
    (chosen) => fill(details, breakdown(chosen.confusion, examplesOf)),
  );
  return [
    card(
      "Running accuracy",
      hint(
        "Each example is predicted just before it is learned. Corrections are no fair sample, so they are left out.",
      ),
      facts([
        ["Recent", percent(recent.accuracy)],
        ["All time", percent(allTime.accuracy)],
        ["Examples scored", number(allTime.scored)],
      ]),
      history.length > 1
        ? accuracyChart(history)
        : hint("A chart appears once more than ten examples have been taught."),
    ),
    allTime.scored > recent.scored && h("div", windows),
    details,
  ];
}

function telling(classes, model) {
  const entry = (each) =>
    h(
      "div",
      h("dt", label(each.label)),
      h(
        "dd.chips",
        each.features.length
          ? each.features.map((one) => h("bdi.chip", feature(one, model)))
          : hint("Nothing sets it apart yet."),
      ),
    );
  return card(
    "What sets each class apart",
    hint("The most telling features first."),
    browser(classes, { size: 10, draw: (shown) => h("dl.telling", shown.map(entry)), ...CLASS_SEARCH }),
  );
}
