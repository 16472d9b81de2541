// Rebuilding: tune again from the kept examples, see the result beside the live model, and switch.

import { call, may, modelPath, pageOf, perform } from "../api.js";
import { h } from "../dom.js";
import { count, date, number, percent } from "../format.js";
import { reworded } from "../wording.js";
import { isActive, progress } from "./jobs.js";
import { recentAccuracy, reportOf } from "./report.js";
import { button, card, field, hint, link, notes, notice, select, table, toast, warnings } from "./widgets.js";

const ABOUT =
  "Rebuilding tunes the model again on all its examples. The live model goes on answering and learning, and nothing changes until you switch.";

export const outgrownNotice = ({ name, outgrown }) =>
  outgrown &&
  may("admin") &&
  h("p.notice", "This model has outgrown its tuning. ", link("Rebuild it", pageOf(name, "train")), ".");

export async function rebuildCard(page, model, jobs) {
  const job = jobs.find(({ mode }) => mode === "rebuild");
  if (job && isActive(job)) return card("Rebuild", progress(page, job, page.refresh));
  const { versions } = await call({ path: modelPath(model.name, "versions"), signal: page.signal });
  const rebuilt = versions.findLast(({ carries }) => carries?.what === "changes");
  const current = rebuilt && rebuilt.revision >= model.activated_revision;
  // The job may have ended since the model was read.
  const fresh = { ...model, versions: versions.map(({ version }) => version) };
  return card("Rebuild", current ? await outcome(page, fresh, rebuilt) : await offer(page, model, job));
}

async function offer(page, model, job) {
  const missing = model.examples - model.kept_examples;
  if (missing)
    return hint(
      `Rebuilding needs every example, and ${number(missing)} of this model's are not kept. `,
      model.keep_examples
        ? ""
        : ["Keep examples under ", link("Settings", pageOf(model.name, "settings")), ". "],
      "A model that then starts afresh from a file can be rebuilt.",
    );
  const { encoders } = await call({ path: "encoders", signal: page.signal });
  const names = [...new Set(encoders.map(({ name }) => name))];
  const now = model.encoder?.name ?? "none";
  const encoder = select([["none", "None: go by the words"], ...names.map((name) => [name, name])], now);
  const meaning = "An encoder also reads what a text means. It helps most with few examples, and is slower.";
  const readsText = model.input === "text" || Object.values(model.columns).some(({ type }) => type === "text");
  const start = () =>
    perform({
      path: modelPath(model.name, "rebuild"),
      json: { activate: false, encoder: encoder.value === now ? undefined : encoder.value },
    }).finally(page.refresh);
  const grown = "It has outgrown its tuning, so this is likely to improve it.";
  return [
    hint(ABOUT),
    names.length > 0 && readsText && h("div.fields", field("Encoder", encoder, meaning)),
    model.outgrown && notice("info", grown),
    job?.state === "failed" && notice("error", `The last rebuild failed: ${reworded(job.error)}`),
    h("div", button("Rebuild", start, { class: model.outgrown && "primary" })),
  ];
}

async function outcome(page, model, { version, created, kind }) {
  const [report, before] = await Promise.all(
    [version, model.based_on_version].map((each) => reportOf(page, model, each)),
  );
  const step = (request, done) => async () => {
    await perform(request).finally(page.refresh);
    toast(done);
  };
  const rows = [
    ["Expected accuracy", percent(before?.expected_accuracy), percent(report.expected_accuracy)],
    model.quality.recent.scored > 0 && ["Recent accuracy", recentAccuracy(model.quality.recent), "–"],
    [
      "Tuned on",
      model.tuned_on ? count(model.tuned_on, "example") : "never tuned",
      count(report.examples, "example"),
    ],
    ["Kind", model.kind, kind],
  ].filter(Boolean);
  const activate = { path: modelPath(model.name, "activate"), json: { version } };
  const discard = { method: "DELETE", path: modelPath(model.name, "versions", version) };
  return [
    h(
      "p",
      `Version ${version} was rebuilt on ${date(created)}. Switching to it keeps every lesson, also those taught since.`,
    ),
    table("The live and the rebuilt model", ["Measure", "Live model", "Rebuilt"], rows, "figures"),
    hint(
      "Each expected accuracy is an estimate from the examples and classes of its own time. For one test of both, ",
      link("compare them on a file", pageOf(model.name, "versions", { compare: version })),
      ".",
    ),
    notes(report.notes),
    warnings(report.warnings),
    h(
      "div.row",
      button("Switch to it", step(activate, `Version ${version} is live, with every lesson.`), {
        class: "primary",
      }),
      button("Discard it", step(discard, `Version ${version} is deleted.`)),
    ),
  ];
}
