// A prediction: its probabilities, and the evidence for it.

import { h } from "../dom.js";
import { count, feature, oneLine, percent, probability, signed } from "../format.js";
import { emptyState, hint, label, meter } from "./widgets.js";

const VERDICTS = { ham: "✓ Verdict: ham", unsure: "? Verdict: unsure", spam: "✕ Verdict: spam" };
const DOUBTS = {
  close: "Answers that are as close as this one are wrong too often for the target accuracy.",
  unfamiliar: "This is unlike everything that the model was taught.",
  too_few_examples: "The model has too few examples to know whether such an answer meets the target accuracy.",
  audit: "It would be sure, but asks about a few such inputs to keep its figures true.",
};
const FEATURES_LISTED = 6;

export function answerView(
  { predictions: [winner], top, verdicts, spam_scores: scores, sure, doubts },
  model,
) {
  if (winner === null)
    return emptyState("This model has learned nothing yet. Teach it an example of each class.");
  const [ranked] = top;
  const others = model.classes.length - ranked.length;
  const rest = 1 - ranked.reduce((sum, each) => sum + each.probability, 0);
  const bar = (each) =>
    h("li", label(each.label), h("span.figure", probability(each.probability)), meter(each.probability));
  return [
    h(
      "div.row.spread",
      h("p.winner", label(winner)),
      h(
        "div.chips",
        verdicts && h(`span.chip.${verdicts[0]}`, VERDICTS[verdicts[0]]),
        sure && (sure[0] ? h("span.chip.live", "✓ Sure") : h("span.chip.unsure", "? Not sure")),
      ),
    ),

    sure &&
      hint(
        sure[0]
          ? `It expects at least ${percent(model.target_accuracy)} of its sure answers to be right.`
          : DOUBTS[doubts[0]],
      ),
    h("ol.bars", { "aria-label": "Probabilities" }, ranked.map(bar)),
    others > 0 &&
      !model.multilabel &&
      hint(`${count(others, "other class", "other classes")}: ${probability(rest)} in all.`),
    verdicts?.[0] === "unsure" && hint(whyUnsure(scores[0], model.verdicts)),
  ];
}

const whyUnsure = (score, { spam_above: spam, ham_below: ham, min_examples: examples }) =>
  `A verdict is stricter than a prediction, and goes by a score that ignores how much of each class ` +
  `was taught. Here that is ${score.toFixed(3)}: spam needs over ` +
  `${spam.toFixed(3)} and ham under ${ham.toFixed(3)}, with ${examples} examples of each.`;

/** A tag has no runner-up. */
export const sideName = ({ winner, runner_up: rival }, side) =>
  side === "for"
    ? ["For ", label(winner)]
    : rival === null
      ? ["Against ", label(winner)]
      : ["For ", label(rival)];

/** Of a model with an encoder. A read key is not shown their inputs. */
function neighbourList(neighbours = [], model) {
  const shown = neighbours.filter(({ input }) => input != null);
  const line = (each) => h("li", h("span.chip", label(each.label)), h("bdi", oneLine(each.input, model)));
  return shown.length > 0 && [h("h3", "Nearest in meaning"), h("ul.lessons", shown.map(line))];
}

export function evidenceView(explanation, model) {
  const parts = [...explanation.for, ...explanation.against];
  if (!parts.length)
    return hint("Nothing here is known to the model, so it goes by the sizes of its classes alone.");
  const strongest = Math.max(...parts.map(({ weight }) => Math.abs(weight)));
  const line = (part) =>
    h(
      "li",
      h("bdi", feature(part, model)),
      h("span.figure", signed(Math.abs(part.weight), 2)),
      meter(Math.abs(part.weight) / strongest),
    );
  const side = (name) =>
    h(
      `div.stack.${name}`,
      h("h3", sideName(explanation, name)),
      explanation[name].length
        ? h("ol.bars.slim", explanation[name].slice(0, FEATURES_LISTED).map(line))
        : hint("Nothing."),
    );
  return [
    h("div.sides", side("for"), side("against")),
    neighbourList(explanation.neighbours, model),
    hint(
      model.multilabel
        ? "What each adds to the score of the likeliest tag."
        : "What each adds to one class's score over the other's.",
    ),
  ];
}
