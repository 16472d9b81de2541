// Making a model, from a file or empty; and training one that exists.

import { call, may, modelPath, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, bytes, count, sentence } from "../format.js";
import { ask } from "../parts/dialog.js";
import { FORMATS, filePreview } from "../parts/preview.js";
import { evaluationReport } from "../parts/report.js";
import { button, card, dropZone, field, form, hint, notice, select, warnings } from "../parts/widgets.js";

const POLL = 300; // milliseconds
const NAMING = "Letters, digits, “_”, “.” and “-”.";
const HELD_OUT = [
  ["0.2", "20% of the rows"],
  ["0.1", "10% of the rows"],
  ["", "None: learn from every row"],
];
const MODES = [
  ["add", "Add it to what the model knows"],
  ["retrain", "Start afresh, as a new version"],
];

const nameInput = (value) => h("input", { value, required: true, pattern: "[A-Za-z0-9][\\w.\\-]{0,63}" });
const nameFor = (file) =>
  file.name
    .split(".")[0]
    .replace(/[^\w-]+/g, "-")
    .replace(/^[_-]+|-+$/g, "")
    .slice(0, 64);

let dropped = null; // a file on its way here from the first page

export function createFrom(file) {
  dropped = file;
  location.hash = "#/new";
}

export const createEmpty = () =>
  button("New empty model", async () => {
    const [name, input] = [nameInput(), select(Object.entries(INPUTS))];
    const made = await ask({
      title: "New empty model",
      content: [
        hint("It learns from the examples you teach it, one by one."),
        field("Name", name, NAMING),
        field("Kind of input", input),
      ],
      confirm: "Create",
      run: () => perform({ path: "models", json: { name: name.value, input: input.value } }),
    });
    if (made) location.hash = `#/models/${name.value}`;
  });

/** With a `model`, this is its Train tab. */
export function createView(page, model) {
  const heading = !model && h("h1", "New model");
  if (!may("admin")) return [heading, notice("info", "Making a model needs the admin key.")];
  const stage = h("div.stack");
  const take = (file) =>
    fill(
      stage,
      trainingForm(page, model, file, (result) => report(stage, result)),
    );
  if (dropped) take(dropped);
  dropped = null;
  return [heading, dropZone("Drop a labelled file, or choose one", FORMATS, take), stage];
}

function trainingForm(page, model, file, finish) {
  const preview = filePreview(page, file, model);
  const [name, heldOut, progress] = [
    nameInput(model?.name ?? (nameFor(file) || "model")),
    select(HELD_OUT),
    h("div.stack"),
  ];
  const holding = field("Hold out for the report", heldOut, "The model does not learn these rows.");
  const mode = select(MODES, model ? "add" : "retrain", {
    onchange: () => (holding.hidden = mode.value === "add"),
  });
  holding.hidden = mode.value === "add";

  async function train() {
    const afresh = mode.value === "retrain";
    if (afresh && !(await mayReplace(name.value))) return;
    const query = { ...preview.query, mode: mode.value, test_size: (afresh && heldOut.value) || undefined };
    const result = await follow(
      page,
      { path: modelPath(name.value, "train"), file, query },
      progress,
    ).finally(() => fill(progress));
    await page.reload?.();
    finish(result);
  }
  const target = model ? field("What to do with it", mode) : field("Name", name, NAMING);
  return card(
    `${file.name} · ${bytes(file.size)}`,
    form(
      train,
      preview.element,
      h("div.fields", target, holding),
      h("div", h("button.primary", "Train")),
      progress,
    ),
  );
}

async function mayReplace(name) {
  const { models } = await call({ path: "models" });
  if (!models.some((model) => model.name === name)) return true;
  const content = h(
    "p",
    `${name} will know only this file. What is live now is kept as a version, which you can roll back to.`,
  );
  return ask({
    title: `Replace the live ${name} model?`,
    content,
    confirm: "Replace it",
    danger: true,
    run() {},
  });
}

/** The result of a training job. Leaving the page stops the watching, and not the job. */
async function follow({ signal }, request, region) {
  const [bar, stage] = [
    h("progress", { "aria-label": "Training" }),
    h("p.hint", { role: "status" }, "Sending the file…"),
  ];
  fill(region, bar, stage);
  let job = await perform(request);
  while (job.state === "queued" || job.state === "running") {
    const text = `${sentence(`${job.stage ?? "starting"} …`)} It goes on if you leave this page.`;
    if (stage.textContent !== text) stage.textContent = text;
    if (job.progress) bar.value = job.progress;
    else bar.removeAttribute("value");
    await new Promise((resolve) => setTimeout(resolve, POLL));
    job = await call({ path: `jobs/${job.job}`, signal });
  }
  if (job.state === "failed") throw new Error(job.error);
  return job.result;
}

function report(stage, result) {
  const next = h("a.button.primary", { href: `#/models/${result.model}/try` }, "Try it");
  const learned = result.version
    ? `Version ${result.version} learned ${count(result.examples, "example")} in ${count(result.classes.length, "class", "classes")}.`
    : `It learned ${count(result.learned, "more example")}.`;
  fill(
    stage,
    card(
      `${result.model} is ready`,
      h("p", learned),
      result.notes.map((note) => hint(sentence(note))),
      warnings(result.warnings),
      h("div", next),
    ),
    result.held_out && evaluationReport("On the held-out rows", result.held_out),
  );
  next.focus();
}
