// The first page: what Bayeskeep is, and every model.

import { call, may, modelPath, perform, send, session } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, bytes, count, number, percent } from "../format.js";
import { ask } from "../parts/dialog.js";
import { dataZone } from "../parts/dropping.js";
import { jobList, listJobs } from "../parts/jobs.js";
import { recentAccuracy, reportOf } from "../parts/report.js";
import { button, card, emptyState, facts, field, hint, label, notice } from "../parts/widgets.js";
import { reworded } from "../wording.js";
import { createEmpty, createFrom } from "./create.js";
import { deleteModel } from "./settings.js";

const STEPS = [
  ["Try", "Type something. See each class's probability, and the words that decided it."],
  ["Correct", "One click teaches the right answer at once. Another takes it back."],
  ["Roll back", "Freeze a version whenever you like, and return to it if things get worse."],
];
const CLASSES_SHOWN = 4;

export async function modelsView(page) {
  const { signal } = page;
  const [{ models, damaged = [] }, traffic, jobs] = await Promise.all([
    call({ path: "models", signal }),
    readTraffic(signal),
    listJobs(page),
  ]);
  // A model that is being made, or failed to be, has no page of its own on which to find its job.
  const latest = [...Map.groupBy(jobs, ({ model }) => model).values()].map(([job]) => job);
  const unfinished = latest.filter(({ state }) => state !== "done");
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
    unfinished.length > 0 && card("Training", jobList(unfinished)),
    models.length + damaged.length
      ? h(
          "ul.models",
          damaged.map((model) => damagedCard(page, model)),
          models.map((model) => modelCard(page, model, traffic)),
        )
      : emptyState(
          `There are no models yet. ${may("admin") ? "Drop a file below to make one." : "Making one needs the admin key."}`,
        ),
    may("admin") && dataZone("Drop a labelled file or a model file, or choose one", createFrom),
  ];
}

function damagedCard(page, { name, error }) {
  const rebuild = async () => {
    const { job } = await perform({ path: modelPath(name, "rebuild"), json: {} });
    location.hash = `#/jobs/${job}`;
  };
  async function restore() {
    const version = h("input", { required: true });
    const content = field("Version", version, "Its number, or an alias.");
    const run = () => perform({ path: modelPath(name, "activate"), json: { version: version.value.trim() } });
    if (await ask({ title: `Make a version of ${name} live`, content, confirm: "Make it live", run }))
      await page.refresh();
  }
  const remove = async () => (await deleteModel({ name })) && page.refresh();
  return h(
    "li.card",
    h("h3", `${name} is out of service`),
    notice("error", reworded(error)),
    may("admin")
      ? h(
          "div.row",
          button("Rebuild", rebuild),
          button("Use a version", restore),
          button("Delete", remove, { class: "risky" }),
        )
      : hint("The admin key can mend or delete it."),
  );
}

/** Its running accuracy or, until it has one, what its training measured. */
function accuracy(page, model) {
  if (model.quality.recent.scored) return ["Recent accuracy", recentAccuracy(model.quality.recent)];
  const [name, value] = [h("span", "Accuracy"), h("span", "–")];
  const show = (report) => {
    const share = report?.held_out?.accuracy ?? report?.expected_accuracy;
    if (share != null) fill(name, report.held_out ? "Held-out accuracy" : "Expected accuracy");
    fill(value, percent(share));
  };
  reportOf(page, model, model.based_on_version).then(show, () => show(null));
  return [name, value];
}

function modelCard(page, model, traffic) {
  const { name, classes } = model;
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
    facts([["Examples", number(model.examples)], ["Size", bytes(model.bytes)], accuracy(page, model)]),
    hint(`Since start-up: ${served("prediction")}, ${served("lesson")}`),
  );
}

/** The counters of /metrics, as a map from "predictions NAME" and "lessons NAME". */
async function readTraffic(signal) {
  const metrics = await (await send({ path: "metrics", signal })).text();
  const counters = metrics.matchAll(/^bayeskeep_(predictions|lessons)_total\{model="(.+)"\} (\S+)$/gm);
  return new Map([...counters].map(([, what, model, value]) => [`${what} ${model}`, Number(value)]));
}
