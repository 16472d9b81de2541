// Choosing tags, for a model whose examples each have any number of them.

import { fill, h, keepingFocus } from "../dom.js";
import { classBox } from "./classes.js";
import { button, checkbox, field, form, label } from "./widgets.js";

const BOXES = 12; // with more tags than this, only the likeliest get a box

/** A box for each tag, and a way to add one. `chosen()` also takes a name that was typed and not yet added. */
export function tagPicker(model) {
  const list = h("div.row.tags", { role: "group", "aria-label": "Tags" });
  const { box, known, chosen: typedTag } = classBox(model);
  box.required = false;
  let [shown, ticked] = [new Set(), new Set()];

  function draw() {
    const tick = (tag) => {
      const onchange = ({ target }) => (target.checked ? ticked.add(tag) : ticked.delete(tag));
      return checkbox(label(tag), { name: String(tag), checked: ticked.has(tag), onchange }).element;
    };
    keepingFocus(list, () => fill(list, [...shown].map(tick)));
  }
  function set(given, likeliest = []) {
    ticked = new Set(given);
    shown = new Set([...(model.classes.length <= BOXES ? model.classes : likeliest), ...given]);
    draw();
  }
  async function add() {
    if (!box.value.trim()) return true;
    const tag = await typedTag();
    if (tag === undefined) return false;
    for (const tags of [shown, ticked]) tags.add(tag);
    box.value = "";
    draw();
    return true;
  }
  const element = [list, h("div.row.bottom", field("Another tag", box), button("Add", add)), known];
  return { element, box, set, chosen: async () => ((await add()) ? [...ticked] : undefined) };
}

/** As `classChooser`. The tags that the model gave are ticked at first. */
export function tagChooser(model, choose, { verb, keys }) {
  const { element, box, set, chosen } = tagPicker(model);
  const submit = async () => {
    const tags = await chosen();
    if (tags) await choose(tags);
  };
  const enter = keys && h("kbd", { "aria-hidden": "true" }, "Enter");
  const confirm = h(keys ? "button.primary" : "button", `${verb} the ticked tags`, enter);
  function offer(likeliest, given) {
    set(given ?? [], likeliest);
    return [];
  }
  return { element: form(submit, element, h("div", confirm)), box, offer, focus: () => confirm.focus() };
}
