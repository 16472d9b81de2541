// The first page: what Bayeskeep is, and every model.

import { call, may, send, session } from "../api.js";
import { h } from "../dom.js";
import { INPUTS, bytes, count, number, percent } from "../format.js";
import { FORMATS } from "../parts/preview.js";
import { dropZone, emptyState, facts, hint, label } from "../parts/widgets.js";
import { createEmpty, createFrom } from "./create.js";

const STEPS = [
  ["Try", "Type something. See each class's probability, and the words that decided it."],
  ["Correct", "One click teaches the right answer at once. Another takes it back."],
  ["Roll back", "Freeze a version whenever you like, and return to it if things get worse."],
];
const CLASSES_SHOWN = 4;

export async function modelsView({ signal }) {
  const [{ models }, traffic] = await Promise.all([call({ path: "models", signal }), readTraffic(signal)]);
  const first = models.find(({ name }) => name === session.caller.default_model) ?? models[0];
  return [
    h(
      "div.welcome",
      h(
        "div.stack",
        h("h1", "Classifiers that learn while they serve"),
        h(
          "p.lead",
          "Bayeskeep sorts text, mail and table rows into classes. It shows why, and learns from each correction.",
        ),
        first &&
          h("div", h("a.button.primary", { href: `#/models/${first.name}` }, `Try the ${first.name} model`)),
      ),
      h(
        "ol.steps",
        STEPS.map(([name, text]) => h("li", h("strong", name), h("span.hint", text))),
      ),
    ),
    h("div.row.spread", h("h2.large", "Models"), may("admin") && createEmpty()),
    models.length
      ? h(
          "ul.models",
          models.map((model) => modelCard(model, traffic)),
        )
      : emptyState(
          `There are no models yet. ${may("admin") ? "Drop a file below to make one." : "Making one needs the admin key."}`,
        ),
    may("admin") && dropZone("Drop a labelled file to make a model, or choose one", FORMATS, createFrom),
  ];
}

/** A share of a handful of lessons, most of them corrections, would mislead. */
const recent = ({ scored, right, accuracy }) =>
  scored && scored < 20 ? `${right} of ${scored}` : percent(accuracy);

function modelCard(model, traffic) {
  const { name, classes, quality } = model;
  const served = (what) => count(traffic.get(`${what}s ${name}`) ?? 0, what);
  const others = classes.length - CLASSES_SHOWN;
  return h(
    "li.card.model",
    h(
      "div.row.spread",
      h("h3", h("a", { href: `#/models/${name}` }, name)),
      hint(`${INPUTS[model.input]} · ${model.kind}`),
    ),
    h(
      "p.chips",
      classes.slice(0, CLASSES_SHOWN).map((each) => h("span.chip", label(each))),
      others > 0 && h("span.hint", `and ${count(others, "more class", "more classes")}`),
      !classes.length && h("span.hint", "No classes yet: teach it its first example."),
    ),
    facts([
      ["Examples", number(model.examples)],
      ["Size", bytes(model.bytes)],
      ["Recent accuracy", recent(quality.recent)],
    ]),
    hint(`Since start-up: ${served("prediction")}, ${served("lesson")}`),
  );
}

/** The counters of /metrics, as a map from "predictions NAME" and "lessons NAME". */
async function readTraffic(signal) {
  const metrics = await (await send({ path: "metrics", signal })).text();
  const counters = metrics.matchAll(/^bayeskeep_(predictions|lessons)_total\{model="(.+)"\} (\S+)$/gm);
  return new Map([...counters].map(([, what, model, value]) => [`${what} ${model}`, Number(value)]));
}
