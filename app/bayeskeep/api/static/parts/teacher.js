// Teaching the example in the editor, and taking lessons back.
//
// A lesson's id comes from its input. So teaching it again replaces it, whether after a lost reply, after a
// reload or from another tab, and the list of lessons is read from the store.

import { call, modelPath, pageOf, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { clip, date, labelText, oneLine } from "../format.js";
import { recall, remember } from "../memory.js";
import { classChooser } from "./classes.js";
import { tagChooser } from "./tags.js";
import { button, hint, label, link, toast, warnings } from "./widgets.js";

const OURS = "console-";
const [SEARCHED, SHOWN] = [50, 5]; // of the newest examples

/** 64-bit FNV-1a. The browser's own hashes are not offered to a page that came over plain HTTP. */
function idOf(content) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(content))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return OURS + hash.toString(36);
}

/** `changed` is called after each lesson. */
export async function teacher(page, model, editor, changed) {
  const [history, help, remarks] = [h("ul.lessons", { "aria-label": "Lessons" }), hint(), h("div.stack")];
  const chooser = (model.multilabel ? tagChooser : classChooser)(model, teach, { verb: "Teach" });
  // By id: what an input was, where the store does not keep it; and any label that a message had before.
  const memory = `lessons ${model.name} ${model.tenant ?? ""}`;
  const noted = new Map(recall(memory, []));
  const mail = model.input === "mail";

  async function teach(chosen) {
    const example = editor.read();
    if (!example) throw new Error("There is nothing to teach yet: write an example first.");
    // A message is taught under its own id, as a mail server teaches it.
    const ids = mail ? undefined : [idOf(example.content)];
    fill(remarks);
    const answer = await perform(example.request("partial_fit", { labels: [chosen], ids, correct: true }));
    if (answer.erased_ids)
      throw new Error("This example was erased from the model, which will not learn it again.");
    const [id] = ids ?? answer.ids;
    const other = model.classes.length === 2 ? model.classes.find((each) => each !== chosen) : undefined;
    if (!noted.has(id) && (answer.learned || !mail))
      noted.set(id, { summary: example.summary, before: mail && answer.replaced ? other : undefined });
    await update();
    fill(remarks, warnings(answer.warnings));
    if (!answer.learned) toast(`The model has already learned this as “${labelText(chosen)}”.`, "info");
    else
      toast(`Learned as “${labelText(chosen)}”${answer.replaced ? ", in place of its earlier label" : ""}.`);
  }

  /** A message that had another label before it came to this page gets that label back. */
  async function undo({ id }) {
    const before = noted.get(id)?.before;
    if (before === undefined)
      await perform({ path: "unlearn", json: { model: model.name, tenant: model.tenant, ids: [id] } });
    else
      await perform({
        path: modelPath(model.name, "relabel"),
        json: { tenant: model.tenant, ids: [id], label: before },
      });
    noted.delete(id);
    fill(remarks);
    await update();
    toast(
      `Undone: ${before === undefined ? "the model is as if it had never seen it" : `it is “${before}” again`}.`,
    );
    chooser.focus();
  }

  function update() {
    remember(memory, [...noted].slice(-SEARCHED));
    return Promise.all([changed(), drawLessons()]);
  }

  async function drawLessons() {
    const query = { tenant: model.tenant, unkept: true, limit: SEARCHED };
    const { examples } = await call({ path: modelPath(model.name, "examples"), query, signal: page.signal });
    const lessons = examples.filter(({ id }) => id.startsWith(OURS) || noted.has(id));
    const summary = ({ id, input, time }) =>
      noted.get(id)?.summary ??
      (input === null ? `Taught on ${date(time)}` : clip(oneLine(input, model), 80));
    const line = (lesson) =>
      h(
        "li",
        h("span.chip", label(lesson.label)),
        h("bdi", summary(lesson)),
        button("Undo", () => undo(lesson), { class: "small" }),
      );
    fill(
      history,
      lessons.slice(0, SHOWN).map(line),
      lessons.length > SHOWN &&
        h("li", link("See all examples", pageOf(model.name, "examples", { tenant: model.tenant }))),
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
