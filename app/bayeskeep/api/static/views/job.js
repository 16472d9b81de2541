// One job: its progress, and then its report or its error.

import { call, jobPath, may, modelPath, pageOf } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { ask } from "../parts/dialog.js";
import { cancelButton, isActive, jobTitle, progress } from "../parts/jobs.js";
import { undoLesson } from "../parts/lessons.js";
import { heldBack, newClasses, trainingReport } from "../parts/report.js";
import { button, card, hint, link, notes, notice, toast, warnings } from "../parts/widgets.js";
import { explained } from "../wording.js";
import { forgetForm, formOf } from "./create.js";

export async function jobView(page, id) {
  const job = await call({ path: jobPath(id), signal: page.signal });
  const content = isActive(job)
    ? card("In progress", progress(page, job, page.refresh), h("div", cancelButton(page, job)))
    : await (job.state === "failed" ? failure : success)(job, page);
  return [h("h1", jobTitle(job)), content];
}

function failure(job) {
  const back = formOf(job);
  return card(
    job.code === "cancelled" ? "It was cancelled" : "It did not finish",
    job.code === "cancelled" ? h("p", "Nothing was changed.") : notice("error", explained(job)),
    h(
      "div",
      back ? link("Back to the file", back, "button primary") : link("See all models", "#/", "button"),
    ),
  );
}

async function success(job, page) {
  const { result } = job;
  const model = { name: job.model, tenant: job.tenant };
  const tryIt = link("Try it", pageOf(model), "button primary");
  const remarks = [notes(result.notes), warnings(result.warnings)];
  forgetForm(job);
  if (job.mode === "retune")
    return card(result.replaced ? "It tuned itself" : "It stays as it was", remarks, h("div", tryIt));
  if (job.mode === "add") {
    const undo = result.learned > 0 && may("teach") && (await undoing(page, model, result.revision));
    return card("The file was added", whatWasAdded(result), remarks, h("div.row", tryIt, undo));
  }
  return [
    card(
      `Version ${result.version} ${result.activated ? "went live" : "did not go live"}`,
      whatWasTrained(result),
      heldBack(result),
      remarks,
      h(
        "div",
        result.activated ? tryIt : link("See the versions", pageOf(model, "versions"), "button primary"),
      ),
    ),
    trainingReport(result),
  ];
}

const whatWasAdded = ({ learned, known, new_classes: classes }) => [
  h(
    "p",
    `It learned ${count(learned, "more example")}.`,
    known > 0 && ` It had ${count(known, "row")} already.`,
  ),
  classes.length > 0 && h("p", `It gained ${newClasses(classes)}.`),
];

const whatWasTrained = ({ examples, classes, lessons_kept: kept, lessons_set_aside: left, ...result }) => [
  h(
    "p",
    `It has ${count(examples, "example")} in ${count(classes.length, "class", "classes")}.`,
    kept > 0 && ` That includes ${count(kept, "example")} that had been taught.`,
  ),
  left > 0 && h("p", `${count(left, "taught example")} stayed behind in version ${result.previous_version}.`),
];

async function undoing(page, model, revision) {
  const path = modelPath(model.name, "lessons", revision);
  const { examples } = await call({ path, query: { tenant: model.tenant }, signal: page.signal });
  if (!examples) return hint("The live model no longer holds what this file taught it.");
  return button("Undo", async () => {
    const undone = await ask({
      title: "Undo this file?",
      content: h(
        "p",
        `${model.name} unlearns ${count(examples, "example")}. What it has learned since stays.`,
      ),
      confirm: "Unlearn them",
      danger: true,
      run: () => undoLesson(model, revision),
    });
    if (!undone) return;
    toast("Undone: the model is as if it had never seen the file.");
    await page.refresh();
  });
}
