// Making a model, from a file or empty; and giving a file to one that exists.

import { call, jobPath, may, modelPath, pageOf, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, bytes, count } from "../format.js";
import { held, recall, remember } from "../memory.js";
import { ask } from "../parts/dialog.js";
import { dataZone } from "../parts/dropping.js";
import { importModel, isModelFile } from "../parts/importing.js";
import { isActive, jobList, startJob } from "../parts/jobs.js";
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
import { CONTROLS } from "../wording.js";

const MODES = [
  ["add", "Add it to what the model knows"],
  ["retrain", "Train anew on it, as a new version"],
];
// A fifth of the rows is held out for the report, and is learned once that is made.
const REPORTED = { test_size: 0.2, refit: true };
const NEW = "#/new";

/** The choices of each form that no job has succeeded with, by its address. Its file does not outlast a reload. */
const forms = () => recall("forms", {});
const keep = (address, choices) => remember("forms", { ...forms(), [address]: choices });

/** The address of the form that started a job, if this tab still has it. */
export const formOf = ({ job }) => Object.keys(forms()).find((address) => forms()[address].job === job);

export function forgetForm(job) {
  const address = formOf(job);
  if (!address) return;
  keep(address, undefined);
  held.delete(address);
}

/** The same file again, mended or after a reload, keeps the choices that were made for it. */
function choose(address, file) {
  const before = forms()[address];
  const same = before?.query.filename === file.name;
  keep(address, same ? before : { mode: before?.mode, query: uploadOf(file).query });
  held.set(address, file);
}

export function createFrom(file) {
  if (!file) return;
  if (isModelFile(file)) return importModel(file);
  choose(NEW, file);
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
    if (made) location.hash = pageOf({ name: name.input.value });
  });

export const createView = async (page) => [
  h("h1", "New model"),
  may("admin")
    ? await fileTraining(page)
    : emptyState("Making a model needs an admin key.", link("See all models", "#/", "button")),
];

/** A place to drop a file, and then its form. Without a `model`, it makes one. */
export async function fileTraining(page, model) {
  const [address, stage] = [model ? pageOf(model, "train") : NEW, h("div.stack")];
  const job = await lastJob(page, forms()[address]);
  if (job && isActive(job)) return card("Your file is being trained on", jobList(page, [job]));
  if (job?.state === "done") forgetForm(job);

  function draw(failure) {
    const [choices, file] = [forms()[address], held.get(address)];
    const save = () => keep(address, choices);
    if (file) fill(stage, trainingForm(page, model, { file, query: choices.query, failure }, choices, save));
    else
      fill(
        stage,
        choices && notice("info", `Choose ${choices.query.filename} again, and your choices return.`),
      );
  }
  function take(file) {
    if (!file) return fill(stage);
    if (isModelFile(file)) return importModel(file);
    choose(address, file);
    draw();
  }
  draw(job?.state === "failed" && job.code !== "cancelled" ? job : undefined);
  return [dataZone("Drop a labelled file, or choose one", take), stage];
}

const lastJob = ({ signal }, choices) =>
  choices?.job &&
  call({ path: jobPath(choices.job), signal }).catch((error) => {
    if (error.status !== 404) throw error;
  });

function trainingForm(page, model, upload, choices, save) {
  const { file, query } = upload;
  const [reading, outlook, name] = [h("div"), h("div.stack", { role: "status" }), nameField(file)];
  const mode = select(MODES, model ? choices.mode : "retrain", { onchange: read });
  const tenant = model?.tenant;
  name.input.value = choices.name ?? name.input.value;
  name.input.addEventListener("input", () => save((choices.name = name.input.value)));
  let preview, rehearsing;

  function read() {
    if (model) choices.mode = mode.value;
    rehearse(false);
    preview = filePreview(page, upload, { model, afresh: mode.value === "retrain", changed: rehearse });
    fill(reading, preview.element);
  }

  /** Says what adding the file would change. */
  async function rehearse(readable) {
    save();
    rehearsing = null;
    if (!readable || mode.value !== "add") return fill(outlook);
    fill(outlook, hint("Comparing it with what the model knows…"));
    const path = modelPath(model.name, "preview_add");
    const asked = (rehearsing = call({ path, file, query: { ...query, tenant }, signal: page.signal }));
    const content = await asked.then(whatAddingDoes, (error) => notice("error", error.message));
    if (asked === rehearsing) fill(outlook, content);
  }

  async function train() {
    await preview.settled();
    const target = model?.name ?? name.input.value;
    const how = mode.value === "add" ? { only_new: true, tenant } : await retraining(target);
    if (!how) return;
    const asked = { ...query, ...how, mode: mode.value };
    ({ job: choices.job } = await startJob(target, { path: modelPath(target, "train"), file, query: asked }));
    save();
    if (!page.signal.aborted) location.hash = `#/jobs/${choices.job}`;
  }

  read();
  return card(
    `${file.name} · ${bytes(file.size)}`,
    form(
      train,
      reading,
      !tenant && h("div.fields.roomy", model ? field("What to do with it", mode) : name.element),
      outlook,
      h("div", h("button.primary", "Train")),
    ),
  );
}

const whatAddingDoes = ({
  new: fresh,
  known,
  disputed,
  reused_ids: reused,
  new_classes: classes,
  ...rest
}) => [
  notice(
    "info",
    [
      fresh ? `This will add ${count(fresh, "example")}.` : "This will add nothing.",
      classes.length && `It brings ${newClasses(classes)}.`,
      reused && `Other examples have the ids of ${count(reused, "row")}, which get new ones.`,
      known && `The model has ${count(known, "row")} of it already, which will not count again.`,
      disputed && `It has another class for ${count(disputed, "row")}, which you can change under Examples.`,
    ]
      .filter(Boolean)
      .join(" "),
  ),
  warnings(rest.warnings),
];

/** How to train, or null if the user would rather not replace a model that exists. */
async function retraining(name) {
  const { models } = await call({ path: "models", query: { prefix: name, limit: 1 } });
  if (models[0]?.name !== name) return REPORTED;
  const lessons = checkbox(CONTROLS.keep_lessons, { checked: true }, "Corrections, labels and added files.");
  const agreed = await ask({
    title: `Train ${name} anew?`,
    content: [
      h("p", "This file takes the place of the one that it was trained on. You can go back under Versions."),
      models[0].lessons > 0 && lessons.element,
    ],
    confirm: "Train anew",
  });
  return agreed ? { ...REPORTED, keep_lessons: lessons.box.checked ? undefined : false } : null;
}
