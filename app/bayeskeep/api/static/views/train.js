// Train: give the model a file, rebuild it from its own examples, and find earlier jobs.

import { call, modelPath } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { jobList, listJobs, startJob } from "../parts/jobs.js";
import { button, card, field, hint, select } from "../parts/widgets.js";
import { fileTraining } from "./create.js";

export async function trainView(page, model) {
  const jobs = (await listJobs(page, model.name)).filter(({ tenant }) => tenant === model.tenant);
  return [
    h("div.stack", await fileTraining(page, model)),
    !model.tenant && model.examples > 0 && card("Rebuild", await rebuilding(page, model)),
    jobs.length > 0 && card("Jobs of the last 24 hours", jobList(page, jobs)),
  ];
}

async function rebuilding(page, model) {
  const missing = model.examples - model.kept_examples;
  if (missing)
    return hint(`Rebuilding needs every example, and ${number(missing)} of this model's are not kept.`);
  const { encoders } = await call({ path: "encoders", signal: page.signal });
  const names = [...new Set(encoders.map(({ name }) => name))];
  const now = model.encoder?.name ?? "none";
  const encoder = select([["none", "None: go by the words"], ...names.map((name) => [name, name])], now);
  const meaning = "An encoder also reads what a text means. It helps most with few examples, and is slower.";
  const readsText =
    model.input === "text" || Object.values(model.columns).some(({ type }) => type === "text");
  async function start() {
    const json = { encoder: encoder.value === now ? undefined : encoder.value };
    const { job } = await startJob(model.name, { path: modelPath(model.name, "rebuild"), json });
    location.hash = `#/jobs/${job}`;
  }
  return [
    hint(
      "This tunes the model again on all its examples, and makes the result live as a new version. No lesson is lost meanwhile.",
    ),
    names.length > 0 && readsText && h("div.fields", field("Encoder", encoder, meaning)),
    h("div", button("Rebuild", start)),
  ];
}
