// Quality: how often the model is right, when it is sure, what it confuses, and what sets each class apart.

import { call, may, modelPath, pageOf } from "../api.js";
import { fill, h } from "../dom.js";
import { count, date, feature, number, percent } from "../format.js";
import { accuracyChart } from "../parts/charts.js";
import { measuring } from "../parts/evaluating.js";
import { CLASS_SEARCH, FEW, breakdown, recentAccuracy, reportOf } from "../parts/report.js";
import { sureCard } from "../parts/sure.js";
import {
  browser,
  card,
  emptyState,
  facts,
  hint,
  label,
  link,
  loading,
  notice,
  warnings,
} from "../parts/widgets.js";

export async function qualityView(page, model) {
  if (!model.examples)
    return emptyState(
      "This model has learned nothing yet.",
      may("teach") && link("Teach it", pageOf(model), "button"),
    );
  const [features, report] = model.tenant
    ? []
    : await Promise.all([
        call({ path: modelPath(model.name, "features"), query: { top: 8 }, signal: page.signal }),
        reportOf(page, model, model.based_on_version),
      ]);
  return [
    warnings(model.warnings),
    h("div.pair", accuracyCard(model, report), model.quality.sure && sureCard(page, model)),
    mistakes(page, model, report),
    features && telling(features.classes, model),
    measuring(page, model),
  ];
}

/** The running record where there is one, and what the training measured. */
function accuracyCard(model, report) {
  const { all_time: allTime, recent, history } = model.quality;
  const expected = allTime.scored ? null : model.quality.sure?.overall_accuracy;
  const trained = report?.held_out?.accuracy ?? report?.expected_accuracy ?? expected;
  const measured = recent.scored >= FEW ? recent : (report?.held_out ?? report);
  const largest = model.multilabel ? null : Math.max(...model.class_examples) / model.examples;
  const guessing = measured?.baseline_accuracy ?? (trained == null ? null : largest);
  const tuned =
    model.retuned &&
    `It last tuned itself on ${date(model.retuned)}, on ${count(model.tuned_on, "example")}.`;
  return card(
    "Accuracy",
    facts([
      trained != null && [report?.held_out ? "On held-out rows" : "Expected", percent(trained)],
      recent.scored > 0 && [`Last ${number(recent.scored)} taught`, recentAccuracy(recent)],
      allTime.scored > recent.scored && [`All ${number(allTime.scored)} taught`, percent(allTime.accuracy)],
      guessing != null && ["Guessing the largest class", percent(guessing)],
    ]),
    history.length > 1 && accuracyChart(history),
    allTime.scored > 0 &&
      hint("Each example was predicted just before it was learned. Corrections are left out."),
    trained == null && !allTime.scored && hint("A figure appears once it has been taught more examples."),
    !model.tenant && hint(tuned || (model.quality.sure && model.retune && "It has not tuned itself yet.")),
    report &&
      h(
        "div",
        link(
          `The report of version ${model.based_on_version}`,
          pageOf(model, "versions", { report: model.based_on_version }),
        ),
      ),
  );
}

/** Where the examples can be read, the server counts the very lists that the numbers open. */
function mistakes(page, model, report) {
  const { recent } = model.quality;
  if (!may("teach") || !model.kept_examples) {
    if (recent.scored)
      return breakdown(recent.confusion, `Of the last ${count(recent.scored, "example")} taught.`);
    return (
      report?.held_out && breakdown(report.held_out.confusion, "Of the held-out rows, when it was trained.")
    );
  }
  const element = h("div", loading("Looking for its mistakes…"));
  const examplesOf = ({ label, predicted }) => pageOf(model, "examples", { label, predicted });
  const query = { tenant: model.tenant, order: "suspect", limit: 1 };
  const about = (total) =>
    `How it would answer each example had it not learned that one, for ${count(total, "example")}.`;
  call({ path: modelPath(model.name, "examples"), query, signal: page.signal }).then(
    ({ confusion, total }) =>
      fill(element, confusion.length > 0 && breakdown(confusion, about(total), examplesOf)),
    (error) => fill(element, notice("error", error.message)),
  );
  return element;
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
    browser(classes, { size: 10, draw: (shown) => h("dl.telling", shown.map(entry)), ...CLASS_SEARCH }),
  );
}
