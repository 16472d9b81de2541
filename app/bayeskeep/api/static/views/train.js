// Train: give the model a file, rebuild it from its own examples, and find earlier jobs.

import { h } from "../dom.js";
import { jobList, listJobs } from "../parts/jobs.js";
import { rebuildCard } from "../parts/rebuilding.js";
import { card } from "../parts/widgets.js";
import { fileTraining } from "./create.js";

export async function trainView(page, model) {
  const jobs = await listJobs(page, model.name);
  return [
    h("div.stack", fileTraining(page, model)),
    model.examples > 0 && (await rebuildCard(page, model, jobs)),
    jobs.length > 0 && card("Jobs of the last 24 hours", jobList(jobs)),
  ];
}
