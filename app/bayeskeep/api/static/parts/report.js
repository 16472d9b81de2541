// How well a model did, whether on its lessons, on held-out rows or on a file.

import { call, modelPath } from "../api.js";
import { h } from "../dom.js";
import { clip, count, number, percent, probability } from "../format.js";
import { confusionMatrix, mistakeList } from "./charts.js";
import { browser, card, facts, hint, label, meter, table, warnings } from "./widgets.js";

/** Each class of a confusion matrix, in order. A share with nothing under it is null. */
export function perClass(confusion) {
  const classes = new Map();
  const of = (name) =>
    classes.get(name) ?? classes.set(name, { label: name, support: 0, predicted: 0, right: 0 }).get(name);
  for (const cell of confusion) {
    const [labels, predictions] = [[cell.label].flat(), [cell.predicted].flat()]; // either may be a list of tags
    for (const each of labels) of(each).support += cell.count;
    for (const each of predictions) of(each).predicted += cell.count;
    for (const each of labels) if (predictions.includes(each)) of(each).right += cell.count;
  }
  return [...classes.values()]
    .map((each) => ({
      ...each,
      precision: each.predicted ? each.right / each.predicted : null,
      recall: each.support ? each.right / each.support : null,
      f1: (2 * each.right) / (each.predicted + each.support),
    }))
    .sort((a, b) => (a.label < b.label ? -1 : 1));
}

export const CLASS_SEARCH = { nameOf: (each) => each.label, search: "Find a class" };

export const newClasses = (classes) =>
  `${count(classes.length, "new class", "new classes")}: ${clip(classes.join(", "), 300)}`;

/** A share of fewer examples than this would mislead. */
export const FEW = 20;

export const recentAccuracy = ({ scored, right, accuracy }) =>
  scored && scored < FEW ? `${right} of ${scored}` : percent(accuracy);

/** What the job that made a version reported, if the model still has that version. */
export const reportOf = async ({ signal }, model, version) =>
  model.versions.includes(version)
    ? (await call({ path: modelPath(model.name, "versions", version), signal })).report
    : null;

/** Why a version did not go live by itself, if that was asked. */
export const heldBack = ({ held_back: why }) =>
  why && warnings([`It did not go live when it was made, since its file seems to be cut off: ${why}.`]);

/** `about` says what was counted. `examplesOf` gives the address of a cell's examples, where they can be seen. */
export function breakdown(confusion, about, examplesOf) {
  const classes = perClass(confusion);
  const share = (value) => h("span.share", percent(value), meter(value ?? 0));
  const row = (each) => [label(each.label), share(each.precision), share(each.recall), number(each.support)];
  const draw = (shown) =>
    table("Precision and recall", ["Class", "Precision", "Recall", "Examples"], shown.map(row), "figures");
  return h(
    "div.pair",
    Array.isArray(confusion[0]?.label)
      ? card("Mistakes", about && hint(about), mistakeList(confusion) || hint("There are none."))
      : card("Confusion matrix", about && hint(about), confusionMatrix(classes, confusion, examplesOf)),
    card(
      "Each class, weakest first",
      hint(
        "Precision: how often it is right when it names the class. Recall: how much of the class it finds.",
      ),
      browser(
        classes.toSorted((a, b) => a.f1 - b.f1),
        { size: 14, draw, ...CLASS_SEARCH },
      ),
    ),
  );
}

/** What a training job measured. */
export function trainingReport({
  held_out: heldOut,
  expected_accuracy: expected,
  baseline_accuracy: guessing,
}) {
  if (heldOut) return evaluationReport("On the held-out rows", heldOut);
  return (
    expected != null &&
    card(
      "What to expect",
      facts([
        ["Expected accuracy", percent(expected)],
        guessing != null && ["Guessing the largest class", percent(guessing)],
      ]),
    )
  );
}

/** The API's report on labelled examples. */
export function evaluationReport(title, report) {
  const mistake = (each) => [
    h("bdi", each.input),
    label(each.label),
    label(each.predicted),
    probability(each.confidence),
  ];
  return [
    card(
      title,
      facts([
        ["Accuracy", percent(report.accuracy)],
        ["Right", `${number(report.right)} of ${number(report.examples)}`],
        report.baseline_accuracy != null && ["Guessing the largest class", percent(report.baseline_accuracy)],
        ["Macro F1", percent(report.macro_f1)],
      ]),
    ),
    breakdown(report.confusion),
    report.mistakes.length > 0 &&
      card(
        "Its most confident mistakes",
        hint("Some of these may be wrong labels in the file."),
        table(
          "Mistakes",
          ["Input", "Label", "Taken for", "Confidence"],
          report.mistakes.slice(0, 8).map(mistake),
          "prose",
        ),
      ),
  ];
}
