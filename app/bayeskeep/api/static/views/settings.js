// Settings: what the model may learn and keep, its verdicts, its classes and tenants, and deleting it.

import { call, forgetInputs, modelPath, pageOf, perform, session } from "../api.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { givesVerdicts, typed } from "../parts/classes.js";
import { ask } from "../parts/dialog.js";
import { CLASS_SEARCH } from "../parts/report.js";
import { eraseTenant, tenantsCard } from "../parts/tenants.js";
import { browser, button, card, checkbox, field, form, hint, label, link, toast } from "../parts/widgets.js";

export async function settingsView(page, model) {
  if (model.tenant) return tenantSettings(page, model);
  async function save(json) {
    await perform({ method: "PATCH", path: modelPath(model.name), json });
    if (json.keep_examples === false) forgetInputs();
    await page.refresh();
    toast("Saved.");
  }
  const remove = async () => (await deleteModel(model)) && (location.hash = "#/");
  return [
    h("div.pair", learningCard(model, save), keepingCard(model, save)),
    model.threshold && verdictsCard(model, save),
    classesCard(page, model),
    await tenantsCard(page, model),
    removing("Delete this model", "Its examples, versions and tenants go with it.", "Delete model", remove),
  ];
}

function tenantSettings(page, model) {
  const shared = pageOf({ name: model.name }, "settings");
  async function erase() {
    if (!(await eraseTenant(model, model.tenant, model.own.examples))) return;
    if (session.caller.tenant) await page.refresh();
    else location.replace(shared);
  }
  return [
    hint(
      "A tenant follows the settings of ",
      session.caller.tenant ? "its model" : link("the shared model", shared),
      ".",
    ),
    classesCard(page, model),
    removing("Erase this tenant", "All its own examples go, and its name.", "Erase tenant", erase),
  ];
}

const removing = (title, about, text, step) =>
  h(
    "section.card",
    h("div.row.spread", h("div", h("h2", title), hint(about)), button(text, step, { class: "risky" })),
  );

const numberBox = (value, attributes) => h("input", { type: "number", step: "any", value, ...attributes });
const saving = (what) => h("div", h("button", { name: what, "aria-label": `Save ${what}` }, "Save"));

/** Only what the user changed is sent, so that a stale tab does not put the rest back. */
const changes = (before, after) =>
  Object.fromEntries(Object.entries(after).filter(([name, value]) => value !== before[name]));

function learningCard(model, save) {
  const learning = checkbox(
    "Learn from lessons",
    { checked: model.learning },
    "When off, the model answers and refuses every lesson.",
  );
  const open = checkbox(
    "Take new classes",
    { checked: !model.closed_classes },
    "When off, a label that is not yet a class is refused.",
  );
  const retune = checkbox(
    "Tune itself as it grows",
    { checked: model.retune },
    "A new tuning goes live only if it is no worse.",
  );
  const features = numberBox(model.max_features, { required: true, min: 100, step: 1 });
  const submit = () =>
    save(
      changes(model, {
        learning: learning.box.checked,
        closed_classes: !open.box.checked,
        retune: model.calibrated ? retune.box.checked : model.retune,
        max_features: features.valueAsNumber,
      }),
    );
  const help = `It has ${number(model.features)}. Past the limit, the rarest are dropped.`;
  return card(
    "Learning",
    form(
      submit,
      learning.element,
      open.element,
      model.calibrated && retune.element,
      field("Most features", features, help),
      saving("learning"),
    ),
  );
}

function keepingCard(model, save) {
  const onchange = () => (days.disabled = !keep.box.checked);
  const keep = checkbox(
    "Keep examples",
    { checked: model.keep_examples, onchange },
    `Searching, labelling and rebuilding need them. ${number(model.kept_examples)} of ${number(model.examples)} are kept.`,
  );
  const days = numberBox(model.forget_after_days, { min: 0.001, max: 100_000, placeholder: "Never" });
  onchange();
  async function submit() {
    const age = keep.box.checked && days.value ? days.valueAsNumber : null;
    const json = changes(model, { keep_examples: keep.box.checked, forget_after_days: age });
    if (json.keep_examples !== false && !json.forget_after_days) return save(json);
    const lost = await call({ path: modelPath(model.name, "preview_policy"), json });
    const whose = lost.tenants > 0 && ` That includes those of ${count(lost.tenants, "tenant")}.`;
    const warn = (title, text, confirm) =>
      ask({ title, content: h("p", text, whose), confirm, danger: true, run: () => save(json) });
    if (json.keep_examples === false)
      return warn(
        "Stop keeping examples?",
        `The model keeps what it has learned, but ${count(lost.inputs, "input is", "inputs are")} deleted for good.`,
        "Delete the inputs",
      );
    const waiting = lost.inputs
      ? `, and ${count(lost.inputs, "input that waits", "inputs that wait")} for a label`
      : "";
    const now =
      lost.examples || lost.inputs
        ? `That takes ${count(lost.examples, "example")} at once${waiting}.`
        : "None is that old yet.";
    return warn(
      "Forget old examples?",
      `Examples older than ${count(age, "day")} are unlearned from now on. ${now}`,
      "Forget them",
    );
  }
  const forgetting = field(
    "Forget after this many days",
    days,
    "Older examples are unlearned, so that the model follows change.",
  );
  return card("Examples", form(submit, keep.element, forgetting, saving("examples")));
}

function verdictsCard(model, save) {
  const { verdicts, threshold } = model;
  const rounded = (value) => Number(value.toPrecision(6));
  const score = (value) => numberBox(rounded(value), { required: true, min: 0, max: 1 });
  const [spam, ham] = [score(verdicts.spam_above), score(verdicts.ham_below)];
  const examples = numberBox(verdicts.min_examples, { required: true, min: 1, step: 1 });
  const share = numberBox(rounded(100 * (verdicts.max_ham_flagged ?? 0.001)), {
    required: true,
    min: 0.0001,
    max: 50,
  });
  const fixed = field("Spam above", spam, "Raise it to flag less good mail.");
  const chosen = field(
    "Most good mail flagged, in %",
    share,
    `The threshold is now ${rounded(verdicts.spam_above)}.`,
  );
  const onchange = () => ([fixed.hidden, chosen.hidden] = [automatic.box.checked, !automatic.box.checked]);
  const expected =
    threshold.ham_flagged == null
      ? "It goes by how it has scored good mail."
      : `It expects to flag ${(100 * threshold.ham_flagged).toPrecision(2)}% of good mail.`;
  const automatic = checkbox(
    "Let the model choose its spam threshold",
    { checked: threshold.automatic, onchange },
    expected,
  );
  onchange();

  function submit() {
    const edited = (box) => (box.value === box.defaultValue ? undefined : box.valueAsNumber);
    const upper = automatic.box.checked
      ? { spam_above: null, max_ham_flagged: share.valueAsNumber / 100 }
      : { spam_above: threshold.automatic ? spam.valueAsNumber : edited(spam) };
    return save({ verdicts: { ...upper, ham_below: edited(ham), min_examples: edited(examples) } });
  }
  const boxes = [
    fixed,
    chosen,
    field("Ham below", ham, "Between the two, the verdict is unsure."),
    field("Examples needed", examples, "Of each class, before any verdict."),
  ];
  return card(
    "Verdicts",
    hint("Each input gets a spam score from 0 to 1, which two thresholds cut into ham, unsure and spam."),
    form(submit, automatic.element, h("div.fields", boxes), saving("verdicts")),
  );
}

/** Of a tenant, those in which it has examples of its own. */
function classesCard(page, model) {
  const own = model.own ?? model;
  const change = async (route, json, done) => {
    await perform({ path: modelPath(model.name, route), json: { ...json, tenant: model.tenant } });
    toast(done);
    await page.refresh();
  };
  function rename({ label: old }) {
    const name = h("input", { required: true, value: String(old), maxlength: 256, pattern: ".*\\S.*" });
    async function run() {
      const wanted = typed(name.value.trim(), model);
      const merges = wanted !== old && model.classes.includes(wanted);
      const content = h("p", `“${wanted}” is a class already, so the two become one. This cannot be undone.`);
      if (
        merges &&
        !(await ask({ title: "Merge the classes?", content, confirm: "Merge them", danger: true }))
      )
        return;
      await change("rename_class", { old, new: wanted }, `“${old}” is now “${wanted}”.`);
    }
    const help = givesVerdicts(model)
      ? "Verdicts need the names ham and spam."
      : "Programs that use the model will get the new name.";
    return ask({ title: `Rename “${old}”`, content: field("New name", name, help), confirm: "Rename", run });
  }
  const drop = ({ label: name, examples }) =>
    ask({
      title: `Drop “${name}”?`,
      content: h(
        "p",
        `The ${model.tenant ? "tenant" : "model"} unlearns its ${count(examples, "example")} of that class.`,
      ),
      confirm: "Drop the class",
      danger: true,
      run: () => change("drop_class", { label: name }, `Dropped “${name}”.`),
    });
  const row = (each) => {
    const action = (text, step, style) =>
      button(text, () => step(each), {
        class: `small quiet ${style}`,
        "aria-label": `${text} ${each.label}`,
      });
    return h(
      "li",
      h("div.chips", label(each.label), hint(count(each.examples, "example"))),
      h("div.row.tight", action("Rename", rename, ""), action("Drop", drop, "risky")),
    );
  };
  const classes = own.classes.map((name, place) => ({
    label: name,
    examples: own.class_examples[place],
  }));
  return (
    classes.length > 0 &&
    card(
      "Classes",
      browser(classes, { size: 10, draw: (shown) => h("ul.entries", shown.map(row)), ...CLASS_SEARCH }),
    )
  );
}

/** The server refuses if the name has passed to another model since `model` was read. */
export const deleteModel = ({ name, activated_revision }) =>
  ask({
    title: `Delete ${name}?`,
    content: h("p", "This deletes the model, with its examples, versions and tenants. It cannot be undone."),
    confirm: "Delete for good",
    danger: true,
    async run() {
      await perform({ method: "DELETE", path: modelPath(name), query: { activated_revision } });
      forgetInputs();
      toast(`Deleted “${name}”.`);
    },
  });
