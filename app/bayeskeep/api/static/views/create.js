// Making a model, from a file or empty; and giving a file to one that exists.

import { call, may, modelPath, pageOf, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, bytes, count } from "../format.js";
import { lessonsChoice } from "../parts/carrying.js";
import { ask } from "../parts/dialog.js";
import { dataZone } from "../parts/dropping.js";
import { importModel, isModelFile } from "../parts/importing.js";
import { startJob } from "../parts/jobs.js";
import { nameField } from "../parts/naming.js";
import { filePreview, uploadOf } from "../parts/preview.js";
import { newClasses } from "../parts/report.js";
import {
  button,
  card,
  checkbox,
  emptyState,
  field,
  form,
  hint,
  link,
  notice,
  select,
  warnings,
} from "../parts/widgets.js";

const HELD_OUT = [
  ["0.2", "20% of the rows"],
  ["0.1", "10% of the rows"],
  ["", "None: learn from every row"],
];
const MODES = [
  ["add", "Add it to what the model knows"],
  ["retrain", "Start afresh, as a new version"],
];
const NEW = "#/new";

/** The file and the choices on each page, by its address. They stay until a job has succeeded with them. */
const forms = new Map();

function formAt(address, mode) {
  if (!forms.has(address)) forms.set(address, { mode, heldOut: HELD_OUT[0][0] });
  return forms.get(address);
}

/** The address of the form that started a job, if this tab still has it. */
export const formOf = ({ job }) => [...forms].find(([, choices]) => choices.job === job)?.[0];
export const forgetForm = (job) => forms.delete(formOf(job));

/** The form then shows the error above its controls, with all of them in view. */
export function noteFailure(job) {
  const upload = forms.get(formOf(job))?.upload;
  if (upload) upload.failure = job.error;
}

export function createFrom(file) {
  if (isModelFile(file)) return importModel(file);
  forms.delete(NEW);
  formAt(NEW, "retrain").upload = uploadOf(file);
  location.hash = NEW;
}

export const createEmpty = () =>
  button("New empty model", async () => {
    const [name, input] = [nameField(), select(Object.entries(INPUTS))];
    const tags = checkbox("An example can have several tags");
    const made = await ask({
      title: "New empty model",
      content: [
        hint("It learns from the examples you teach it, one by one."),
        name.element,
        field("Kind of input", input),
        tags.element,
      ],
      confirm: "Create",
      run: () =>
        perform({
          path: "models",
          json: { name: name.input.value, input: input.value, multilabel: tags.box.checked || undefined },
        }),
    });
    if (made) location.hash = pageOf(name.input.value);
  });

export const createView = (page) => [
  h("h1", "New model"),
  may("admin")
    ? fileTraining(page)
    : emptyState("Making a model needs the admin key.", link("See all models", "#/", "button")),
];

/** A place to drop a file, and then its form. Without a `model`, it makes one. */
export function fileTraining(page, model) {
  const choices = model ? formAt(pageOf(model.name, "train"), "add") : formAt(NEW, "retrain");
  const stage = h("div.stack");
  const draw = () => fill(stage, choices.upload && trainingForm(page, model, choices));
  function take(file) {
    if (isModelFile(file)) return importModel(file);
    choices.upload = uploadOf(file, choices.upload);
    draw();
  }
  draw();
  return [dataZone("Drop a labelled file, or choose one", take), stage];
}

function trainingForm(page, model, choices) {
  const { file, query } = choices.upload;
  const [reading, outlook, name] = [h("div"), h("div.stack", { role: "status" }), nameField(file)];
  const lessons = model && lessonsChoice(model, true);
  const choice = (key, options, then) =>
    select(options, choices[key], { onchange: ({ target }) => ((choices[key] = target.value), then?.()) });
  const holding = field(
    "Hold out for the report",
    choice("heldOut", HELD_OUT),
    "The model does not learn these rows.",
  );
  const keeping = h("div", lessons?.element);
  name.input.value = choices.name ?? name.input.value;
  name.input.addEventListener("input", () => (choices.name = name.input.value));
  let preview, rehearsing;

  function read() {
    const afresh = choices.mode === "retrain";
    holding.hidden = keeping.hidden = !afresh;
    rehearse(false);
    preview = filePreview(page, choices.upload, { model, afresh, changed: rehearse });
    fill(reading, preview.element);
  }

  /** Says what adding the file would change. */
  async function rehearse(readable) {
    rehearsing = null;
    if (!readable || choices.mode !== "add") return fill(outlook);
    fill(outlook, hint("Comparing it with what the model knows…"));
    const asked = (rehearsing = call({
      path: modelPath(model.name, "preview_add"),
      file,
      query,
      signal: page.signal,
    }));
    const content = await asked.then(whatAddingDoes, (error) => notice("error", error.message));
    if (asked === rehearsing) fill(outlook, content);
  }

  async function train() {
    await preview.settled();
    const target = model?.name ?? name.input.value;
    const how = choices.mode === "add" ? { only_new: true } : await replacing(target, lessons?.fields());
    if (!how) return;
    const test_size = (choices.mode === "retrain" && choices.heldOut) || undefined;
    const asked = { ...query, ...how, mode: choices.mode, test_size };
    ({ job: choices.job } = await startJob(target, { path: modelPath(target, "train"), file, query: asked }));
    if (!page.signal.aborted) location.hash = `#/jobs/${choices.job}`;
  }

  read();
  const target = model ? field("What to do with it", choice("mode", MODES, read)) : name.element;
  return card(
    `${file.name} · ${bytes(file.size)}`,
    form(
      train,
      reading,
      h("div.fields", target, holding),
      keeping,
      outlook,
      h("div", h("button.primary", "Train")),
    ),
  );
}

const whatAddingDoes = ({ new: fresh, known, disputed, new_classes: classes, warnings: remarks }) => [
  notice(
    "info",
    [
      fresh ? `This will add ${count(fresh, "example")}.` : "This will add nothing.",
      classes.length && `It brings ${newClasses(classes)}.`,
      known && `The model has ${count(known, "row")} of it already, which will not count again.`,
      disputed && `It has another class for ${count(disputed, "row")}, which you can change under Examples.`,
    ]
      .filter(Boolean)
      .join(" "),
  ),
  warnings(remarks),
];

/** What to send about lessons, or null if the user would rather not replace a model that exists. */
async function replacing(name, chosen) {
  const existing = (await call({ path: "models" })).models.find((model) => model.name === name);
  if (!existing) return {};
  const lessons = lessonsChoice(existing, true);
  const content = [
    h(
      "p",
      `${name} starts afresh from this file. What is live now is kept as a version, which you can go back to.`,
    ),
    !chosen && lessons.element,
  ];
  const agreed = await ask({
    title: `Replace the live ${name} model?`,
    content,
    confirm: "Replace it",
    danger: true,
  });
  return agreed ? (existing.lessons ? (chosen ?? lessons.fields()) : {}) : null;
}
