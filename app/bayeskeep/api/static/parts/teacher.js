// Teaching the example in the editor, and taking this tab's lessons back.
//
// An example's id comes from its input, so teaching the same input again replaces it.

import { call, modelPath, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { clip, labelText, oneLine } from "../format.js";
import { recall, remember } from "../memory.js";
import { classChooser } from "./classes.js";
import { undoLesson } from "./lessons.js";
import { tagChooser } from "./tags.js";
import { button, hint, label, toast, warnings } from "./widgets.js";

const [SEARCHED, SHOWN] = [100, 5]; // of the newest examples

/** 64-bit FNV-1a. The browser's own hashes are not offered to a page that came over plain HTTP. */
function idOf(content) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(content))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `console-${hash.toString(36)}`;
}

/** `changed` is called after each lesson. */
export async function teacher(page, model, editor, changed) {
  const [history, help, remarks] = [h("ul.lessons", { "aria-label": "Lessons" }), hint(), h("div.stack")];
  const chooser = (model.multilabel ? tagChooser : classChooser)(model, teach, { verb: "Teach" });
  // This tab's lessons by their revisions, each with a summary where the store has none to show.
  const memory = `lessons ${model.name} ${model.tenant ?? ""}`;
  const mine = new Map(recall(memory, []));
  const mail = model.input === "mail";

  async function teach(chosen) {
    const example = editor.read();
    if (!example) throw new Error("There is nothing to teach yet: write an example first.");
    // A message is taught under its own id, as a mail server teaches it.
    const ids = mail ? undefined : [idOf(example.content)];
    const request = example.request("partial_fit", {
      labels: [chosen],
      ids,
      correct: true,
      skip_erased: true,
    });
    fill(remarks);
    const answer = await perform({ ...request, once: true });
    if (answer.erased || answer.erased_ids)
      throw new Error("This example was erased from the model, which will not learn it again.");
    if (answer.learned) mine.set(answer.revision, mail || !model.keep_examples ? example.summary : null);
    remember(memory, [...mine].slice(-SEARCHED));
    await Promise.all([changed(), drawLessons()]);
    fill(remarks, warnings(answer.warnings));
    if (!answer.learned) toast(`The model has already learned this as “${labelText(chosen)}”.`, "info");
    else
      toast(`Learned as “${labelText(chosen)}”${answer.replaced ? ", in place of its earlier label" : ""}.`);
  }

  async function undo({ revision }) {
    const undone = await undoLesson(model, revision);
    fill(remarks);
    await Promise.all([changed(), drawLessons()]);
    if (undone) toast("Undone: the example is as it was before.");
    else toast("That example has been changed since, so it was left as it is.", "info");
    chooser.focus();
  }

  async function drawLessons() {
    if (!mine.size) return;
    const query = { tenant: model.tenant, unkept: true, limit: SEARCHED };
    const { examples } = await call({ path: modelPath(model.name, "examples"), query, signal: page.signal });
    const line = (lesson) =>
      h(
        "li",
        h("span.chip", label(lesson.label)),
        h("bdi", mine.get(lesson.revision) ?? clip(oneLine(lesson.input ?? "", model), 80)),
        button("Undo", () => undo(lesson), { class: "small" }),
      );
    fill(
      history,
      examples
        .filter(({ revision }) => mine.has(revision))
        .slice(0, SHOWN)
        .map(line),
    );
  }

  function offer(result) {
    const shown = chooser.offer(result?.top?.[0].map((each) => each.label) ?? [], result?.predictions[0]);
    help.textContent = model.multilabel
      ? "Tick the tags that it should have."
      : shown.length
        ? "Click the class it belongs to. The model learns it at once."
        : "Write an example, then name its class.";
  }

  await drawLessons();
  return { element: h("div.stack", help, chooser.element, remarks, history), offer };
}
