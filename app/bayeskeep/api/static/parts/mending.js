// Relabelling, unlearning and erasing examples that are on show, with an undo for the last step.

import { modelPath, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { count, labelText } from "../format.js";
import { classBox } from "./classes.js";
import { ask } from "./dialog.js";
import { erase } from "./erasing.js";
import { asSeen, undoLesson } from "./lessons.js";
import { tagPicker } from "./tags.js";
import { button, field, notice, select, warnings } from "./widgets.js";

const WITH_TAGS = [
  ["add", "Add the ticked tags, and keep the others"],
  ["remove", "Remove the ticked tags"],
  ["set", "Give them just the ticked tags"],
];

/** `changed` is called after every step, to read the examples and the counts again. */
export function mending(model, changed) {
  const element = h("div.outcome", { role: "status" });
  const some = (size) => count(size, "example");

  /** `step` gives the text, the undo and the warnings to show. */
  async function change(step) {
    try {
      const [text, undo, remarks] = await step();
      const back = undo && button("Undo", () => change(undo), { class: "small" });
      fill(element, h("div.row.spread", h("p", text), back), warnings(remarks));
    } catch (error) {
      if (error.code !== "example_changed") throw error;
      const text = "Somebody else changed this first, so nothing was done. The list now shows how it stands.";
      fill(element, notice("warning", text));
    }
    await changed();
  }

  const relabelAs = (examples, label, tags) =>
    change(async () => {
      const answer = await perform({
        path: modelPath(model.name, "relabel"),
        json: { ...asSeen(model, examples), label, tags, correct: examples.every((each) => each.correction) },
        once: true,
      });
      async function undo() {
        const left = answer.learned - (await undoLesson(model, answer.revision));
        return [left ? `Undone, except for ${some(left)} that somebody has changed since.` : "Undone."];
      }
      const [name, size] = [`“${labelText(label)}”`, some(answer.learned)];
      const texts = { add: `Added ${name} to ${size}.`, remove: `Removed ${name} from ${size}.` };
      return [texts[tags] ?? `Relabelled ${size} as ${name}.`, answer.learned > 0 && undo, answer.warnings];
    });

  function relabel(examples) {
    const { element: content, chosen, how } = model.multilabel ? tagsFor(model, examples) : newClass(model);
    async function run() {
      const label = await chosen();
      if (label !== undefined) await relabelAs(examples, label, how?.value);
    }
    return ask({ title: `Relabel ${some(examples.length)}`, content, confirm: "Relabel", run });
  }

  /** A correction stays one, and a request holds either corrections or none. */
  async function teachAgain(examples) {
    for (const [correct, group] of Map.groupBy(examples, (each) => each.correction)) {
      const [ids, inputs, labels, weights, times] = ["id", "input", "label", "weight", "time"].map((name) =>
        group.map((each) => each[name]),
      );
      const json = { model: model.name, tenant: model.tenant, ids, inputs, labels, weights, times, correct };
      await perform({ path: "partial_fit", json });
    }
    return ["Undone."];
  }

  function unlearn(examples) {
    async function step() {
      const json = { model: model.name, ...asSeen(model, examples) };
      const { unlearned } = await perform({ path: "unlearn", json, once: true });
      const kept = examples.every(({ input }) => input !== null);
      return [`Unlearned ${some(unlearned)}.`, kept && (() => teachAgain(examples))];
    }
    return ask({
      title: `Unlearn ${some(examples.length)}?`,
      content: h("p", "The model will be as if it had never seen them."),
      confirm: "Unlearn",
      danger: true,
      run: () => change(step),
    });
  }

  async function eraseThem(examples) {
    const outcome = await erase(
      model,
      examples.map(({ id }) => id),
    );
    if (!outcome) return;
    fill(element, outcome);
    await changed({ erased: true });
  }

  return { element, relabelAs, relabel, unlearn, erase: eraseThem };
}

function newClass(model) {
  const { box, known, chosen } = classBox(model);
  return { element: [field("New class", box), known], chosen };
}

/** One example starts with its own tags. Several have different ones, so by default they only gain. */
function tagsFor(model, examples) {
  const { element, set, chosen } = tagPicker(model);
  const how = examples.length > 1 ? select(WITH_TAGS) : undefined;
  set(how ? [] : examples[0].label);
  return { element: [how && field("What to do", how), element], chosen, how };
}
