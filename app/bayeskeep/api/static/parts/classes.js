// Choosing a class: among the model's own, or by a new name where it takes one.

import { fill, h, keepingFocus, newId } from "../dom.js";
import { recall, remember } from "../memory.js";
import { ask } from "./dialog.js";
import { button, field, form, label } from "./widgets.js";

const BUTTONS = 9; // with more classes than this, only the likeliest get a button
const VERDICTS = ["ham", "spam"];

const onlyVerdicts = ({ classes }) => classes.every((each) => VERDICTS.includes(each));
const isFilter = (model) => model.input === "mail" && onlyVerdicts(model);
const isClosed = (model) => model.closed_classes || isFilter(model);
const classesOf = (model) => (isFilter(model) ? VERDICTS : model.classes);

export const givesVerdicts = (model) => isFilter(model) || (model.classes.length > 0 && onlyVerdicts(model));

/** A typed name as the type of the model's labels. The server refuses one that stays a string among numbers. */
export function typed(text, { classes }) {
  const kind = typeof classes[0];
  if (kind === "number" && /^-?\d{1,15}$/.test(text)) return Number(text);
  return kind === "boolean" && /^(true|false)$/.test(text) ? text === "true" : text;
}

/** A text box that suggests the classes. `chosen()` gives the class, or undefined if the user thinks again. */
export function classBox(model) {
  const known = h("datalist", { id: newId() });
  const onfocus = () =>
    fill(
      known,
      classesOf(model).map((each) => h("option", { value: String(each) })),
    );
  const box = h("input", { required: true, list: known.id, autocomplete: "off", maxlength: 256, onfocus });
  return { box, known, chosen: () => settle(model, typed(box.value.trim(), model)) };
}

/** A new name is often a misspelling, which would split a class or switch verdicts off. */
async function settle(model, name) {
  const classes = classesOf(model);
  if (classes.includes(name)) return name;
  const folded = (each) =>
    String(each)
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s_-]+/g, "");
  const like = classes.find((each) => folded(each) === folded(name));
  if (like !== undefined) {
    const content = h(
      "p",
      "The model has the class ",
      h("strong", label(like)),
      ", which is spelled a little differently.",
    );
    return (await ask({ title: `Did you mean “${like}”?`, content, confirm: `Use “${like}”` }))
      ? like
      : undefined;
  }
  if (isClosed(model)) throw new Error(`This model has no class “${name}”, and takes no new ones.`);
  const endsVerdicts = classes.length === 2 && givesVerdicts(model);
  if (classes.length <= BUTTONS && !endsVerdicts) return name;
  const content = h(
    "p",
    "The model has no class ",
    h("strong", label(name)),
    endsVerdicts ? ". With a third class, it gives no more verdicts of ham and spam." : ". This adds it.",
  );
  return (await ask({ title: "Add a class?", content, confirm: "Add it" })) ? name : undefined;
}

/** In the order in which this tab first saw them, so that a new class moves no button and no number key. */
function inSteadyOrder(model) {
  const [memory, classes] = [`classes ${model.name} ${model.tenant ?? ""}`, classesOf(model)];
  if (classes.length > BUTTONS) return classes;
  const order = [...new Set([...recall(memory, []), ...classes])].filter((each) => classes.includes(each));
  remember(memory, order);
  return order;
}

/** Buttons for the classes, and a box for any other. `offer(likeliest)` updates them, and gives those shown. */
export function classChooser(model, choose, { verb, keys = false }) {
  const choices = h("div.row", { role: "group", "aria-label": `${verb} as` });
  const { box, known, chosen } = classBox(model);
  const naming = field("Class", box);
  const submit = async () => {
    const name = await chosen();
    if (name === undefined) return;
    await choose(name);
    box.value = "";
  };
  const other = form(submit, h("div.row.bottom", naming, h("button", verb)), known);
  let offered;

  /** Buttons that stay the same are left alone: replacing one in the middle of a click would lose the click. */
  function offer(likeliest) {
    const all = inSteadyOrder(model);
    const wanted = all.length <= BUTTONS ? all : likeliest;
    const choice = (each, place) =>
      button([keys && h("kbd", { "aria-hidden": "true" }, place + 1), label(each)], () => choose(each), {
        name: String(each),
        "aria-keyshortcuts": keys && place + 1,
      });
    if (JSON.stringify(wanted) !== offered) keepingFocus(choices, () => fill(choices, wanted.map(choice)));
    offered = JSON.stringify(wanted);
    other.hidden = isClosed(model) && wanted === all;
    const another = isClosed(model) ? "Another class" : "Another class, or a new one";
    naming.querySelector("label").textContent = all.length ? another : "Class";
    return wanted;
  }
  const focus = () => (choices.querySelector("button") ?? box).focus();
  return { element: h("div.stack", choices, other), box, offer, focus };
}
