// Teaching the example in the editor, and taking lessons back. Each is taught with an id, and unlearned by it.

import { perform } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { ask } from "./dialog.js";
import { button, field, form, hint, label, toast } from "./widgets.js";

const BUTTONS = 8; // with more classes than this, only the likeliest get a button

/** The lessons given on this page, newest first, for each model as it was last activated. */
const given = new Map();

const randomId = () => `console-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

/** `changed` is called after each lesson, and gives what the model then predicts. */
export function teacher(model, editor, changed) {
  const key = `${model.name} ${model.activated_revision}`;
  if (!given.has(key)) given.set(key, []);
  const lessons = given.get(key);
  const choices = h("div.row", { role: "group", "aria-label": "Teach as" });
  const [history, known] = [h("ul.lessons", { "aria-label": "Lessons" }), h("datalist", { id: newId() })];
  const help = hint();
  let offered;

  function send(example, chosen, id) {
    // A message is taught under its own id, as a mail server teaches it, so that it never counts twice.
    const fields = model.input === "mail" ? { labels: [chosen] } : { labels: [chosen], ids: [id] };
    return perform(example.request("partial_fit", fields));
  }

  async function teach(chosen) {
    const example = editor.read();
    if (!example) throw new Error("There is nothing to teach yet: write an example first.");
    // Another label for the same example replaces the first, so that a slip does not stay in the model.
    const id = lessons.find((lesson) => lesson.example.same === example.same)?.id ?? randomId();
    const answer = await send(example, chosen, id);
    if (answer.erased_ids)
      throw new Error("This example was erased from the model, which will not learn it again.");
    if (!answer.learned) return toast(`The model has already learned this as “${chosen}”.`, "info");
    const lesson = { example, label: chosen, id: answer.ids?.[0] ?? id };
    const earlier = lessons.findIndex((each) => each.id === lesson.id);
    if (earlier >= 0) lesson.before = lessons.splice(earlier, 1)[0].before;
    else if (answer.replaced && model.classes.length === 2)
      lesson.before = model.classes.find((each) => each !== chosen);
    lessons.unshift(lesson);
    const predicted = (await update()) ?? chosen;
    const learned = `Learned as “${chosen}”${answer.replaced ? ", in place of its earlier label" : ""}.`;
    toast(
      predicted === chosen
        ? learned
        : `${learned} It still leans to “${predicted}”: teach it more like this.`,
    );
  }

  /** A message that had another label before it came to this page gets that label back. */
  async function undo(lesson) {
    const { example, before, id } = lesson;
    if (before === undefined) {
      const { unlearned } = await perform({ path: "unlearn", json: { model: model.name, ids: [id] } });
      toast(
        unlearned
          ? "Undone: the model is as if it had never seen it."
          : "The model no longer held that lesson.",
      );
    } else {
      await send(example, before, id);
      toast(`Undone: it is “${before}” again.`);
    }
    if (lessons.includes(lesson)) lessons.splice(lessons.indexOf(lesson), 1);
    await update();
    (history.querySelector("button") ?? choices.querySelector("button") ?? other).focus();
  }

  const update = () => changed().finally(drawLessons);

  /** Buttons that stay the same are left alone: replacing one in the middle of a click would lose the click. */
  function offer(result) {
    const likeliest = result?.top?.[0].map((each) => each.label) ?? [];
    const wanted = model.classes.length <= BUTTONS ? model.classes : likeliest;
    if (JSON.stringify(wanted) === offered) return;
    offered = JSON.stringify(wanted);
    const focused = choices.contains(document.activeElement) && document.activeElement.textContent;
    fill(
      choices,
      wanted.map((each) => button(label(each), () => teach(each))),
    );
    [...choices.children].find((each) => each.textContent === focused)?.focus();
    fill(
      help,
      wanted.length
        ? "Click the class it belongs to. The model learns it at once."
        : "Write an example, then name its class.",
    );
  }

  function drawLessons() {
    const line = (lesson) =>
      h(
        "li",
        h("span.chip", label(lesson.label)),
        h("bdi", lesson.example.summary),
        button("Undo", () => undo(lesson), { class: "small" }),
      );
    fill(history, lessons.map(line));
    fill(
      known,
      model.classes.map((each) => h("option", { value: String(each) })),
    );
  }

  const other = h("input", { required: true, list: known.id, autocomplete: "off", maxlength: 256 });
  async function teachOther() {
    const chosen = typed(other.value.trim(), model.classes);
    // Among many classes a new name is more often a misspelling than a new class.
    if (model.classes.length <= BUTTONS || model.classes.includes(chosen)) await teach(chosen);
    else {
      const content = h(
        "p",
        "The model has no class ",
        h("strong", label(chosen)),
        ". Teaching this example adds it.",
      );
      if (
        !(await ask({ title: "Add a class?", content, confirm: "Add and teach", run: () => teach(chosen) }))
      )
        return;
    }
    other.value = "";
  }
  const naming = !model.classes.length
    ? "Class"
    : model.closed_classes
      ? "Another class"
      : "Another class, or a new one";

  drawLessons();
  return {
    element: h(
      "div.stack",
      help,
      choices,
      form(teachOther, h("div.row.bottom", field(naming, other), h("button", "Teach"))),
      known,
      history,
    ),
    offer,
  };
}

/** A typed name as the type of the model's labels. The server refuses one that stays a string among numbers. */
function typed(text, classes) {
  const kind = typeof classes[0];
  if (kind === "number" && /^-?\d{1,15}$/.test(text)) return Number(text);
  return kind === "boolean" && /^(true|false)$/.test(text) ? text === "true" : text;
}
