// One job: its progress, and then its report or its error.

import { call, may, modelPath, pageOf, perform } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { ask } from "../parts/dialog.js";
import { isActive, jobTitle, progress } from "../parts/jobs.js";
import { newClasses, trainingReport } from "../parts/report.js";
import { button, card, hint, link, notes, notice, toast, warnings } from "../parts/widgets.js";
import { reworded } from "../wording.js";
import { forgetForm, formOf, noteFailure } from "./create.js";

export async function jobView(page, id) {
  const job = await call({ path: `jobs/${encodeURIComponent(id)}`, signal: page.signal });
  const content = isActive(job)
    ? card("In progress", progress(page, job, page.refresh))
    : await (job.state === "failed" ? failure : success)(job, page);
  return [h("h1", jobTitle(job)), content];
}

function failure(job) {
  const back = formOf(job);
  noteFailure(job);
  return card(
    "It did not finish",
    notice("error", reworded(job.error)),
    may("admin") &&
      h(
        "div",
        back ? link("Back to the file", back, "button primary") : link("See all models", "#/", "button"),
      ),
  );
}

async function success(job, page) {
  const { result } = job;
  forgetForm(job);
  const added = job.mode === "add";
  const [next, tab] = result.activated === false ? ["See the versions", "versions"] : ["Try it", "try"];
  const undo = added && result.learned > 0 && may("teach") && (await undoing(page, result));
  return [
    card(
      `${result.model} is ready`,
      added ? whatWasAdded(result) : whatWasTrained(result),
      notes(result.notes),
      warnings(result.warnings),
      h("div.row", link(next, pageOf(result.model, tab), "button primary"), undo),
    ),
    !added && trainingReport(result),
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

const whatWasTrained = ({
  version,
  examples,
  classes,
  lessons_kept: kept,
  lessons_set_aside: left,
  ...result
}) => [
  h(
    "p",
    `Version ${version} learned ${count(examples, "example")} in ${count(classes.length, "class", "classes")}.`,
  ),
  kept > 0 && h("p", `It kept ${count(kept, "example")} from your lessons.`),
  left > 0 && h("p", `${count(left, "lesson")} stayed behind in version ${result.previous_version}.`),
];

async function undoing(page, { model, revision }) {
  const path = modelPath(model, "lessons", revision);
  const { examples } = await call({ path, signal: page.signal }).catch((error) => {
    if (error.status !== 404) throw error;
    return { examples: 0 };
  });
  if (!examples) return hint("The live model no longer holds what this file taught it.");
  return button("Undo", async () => {
    const undone = await ask({
      title: "Undo this file?",
      content: h("p", `${model} unlearns ${count(examples, "example")}. What it has learned since stays.`),
      confirm: "Unlearn them",
      danger: true,
      run: () => perform({ method: "DELETE", path }),
    });
    if (!undone) return;
    toast("Undone: the model is as if it had never seen the file.");
    await page.refresh();
  });
}
