// Relabelling, unlearning and erasing examples that are on show, with an undo for the last step.

import { modelPath, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { count, labelText } from "../format.js";
import { classBox } from "./classes.js";
import { ask } from "./dialog.js";
import { tagPicker } from "./tags.js";
import { button, field, warnings } from "./widgets.js";

/** `changed` gets the examples that are gone. Relabelled ones are changed in place. `undone` follows an undo. */
export function mending(model, changed, undone) {
  const element = h("div.outcome", { role: "status" });
  const some = (examples) => count(examples.length, "example");
  const idsOf = (examples) => examples.map(({ id }) => id);

  /** In groups that one request can carry. A correction stays one. */
  async function inGroups(examples, request) {
    const groups = Map.groupBy(examples, ({ label, correction }) => JSON.stringify([label, correction]));
    const answers = [];
    for (const group of groups.values()) answers.push(await perform(request(group, group[0])));
    return answers;
  }
  const relabelling = (group, { label, correction }) => ({
    path: modelPath(model.name, "relabel"),
    json: { tenant: model.tenant, ids: idsOf(group), label, correct: correction },
  });
  const teaching = (group, { correction }) => {
    const [inputs, labels, weights, times] = ["input", "label", "weight", "time"].map((name) =>
      group.map((each) => each[name]),
    );
    const json = {
      model: model.name,
      tenant: model.tenant,
      ids: idsOf(group),
      inputs,
      labels,
      weights,
      times,
      correct: correction,
    };
    return { path: "partial_fit", json };
  };

  function report(text, undo, remarks) {
    const step = async () => {
      await undo();
      report("Undone.");
      await undone();
    };
    fill(
      element,
      h("div.row.spread", h("p", text), undo && button("Undo", step, { class: "small" })),
      warnings(remarks),
    );
  }

  async function relabelAs(examples, label) {
    const before = examples.map((each) => ({ ...each }));
    const answers = await inGroups(
      before.map((each) => ({ ...each, label })),
      relabelling,
    );
    const unknown = new Set(answers.flatMap((answer) => answer.unknown_ids));
    for (const each of examples) each.label = label;
    const moved = before.filter(({ id }) => !unknown.has(id));
    const lost = unknown.size ? ` The model no longer holds ${count(unknown.size, "other")}.` : "";
    report(
      `Relabelled ${some(moved)} as “${labelText(label)}”.${lost}`,
      () => inGroups(moved, relabelling),
      answers[0].warnings,
    );
    await changed(examples.filter(({ id }) => unknown.has(id)));
  }

  function newClass() {
    const { box, known, chosen } = classBox(model);
    return { element: [field("New class", box), known], chosen };
  }

  function tagsOf(examples) {
    const picker = tagPicker(model);
    picker.set(examples.length === 1 ? examples[0].label : []);
    return picker;
  }

  function relabel(examples) {
    const { element, chosen } = model.multilabel ? tagsOf(examples) : newClass();
    async function run() {
      const label = await chosen();
      if (label !== undefined) await relabelAs(examples, label);
    }
    return ask({
      title: `Relabel ${some(examples)}`,
      content: element,
      confirm: "Relabel",
      run,
    });
  }

  const unlearn = (examples) =>
    ask({
      title: `Unlearn ${some(examples)}?`,
      content: h("p", "The model will be as if it had never seen them."),
      confirm: "Unlearn",
      danger: true,
      async run() {
        await perform({
          path: "unlearn",
          json: { model: model.name, tenant: model.tenant, ids: idsOf(examples) },
        });
        const kept = examples.every(({ input }) => input !== null);
        report(`Unlearned ${some(examples)}.`, kept && (() => inGroups(examples, teaching)));
        await changed(examples);
      },
    });

  const erase = (examples) =>
    ask({
      title: `Erase ${some(examples)} for good?`,
      content: h(
        "p",
        "This is for a person who asks to be forgotten. The model never learns them again, and versions that hold them can no longer go live.",
      ),
      confirm: "Erase for good",
      danger: true,
      async run() {
        const done = await perform({
          path: modelPath(model.name, "erase"),
          json: { tenant: model.tenant, ids: idsOf(examples) },
        });
        const holding = done.versions_holding.join(", ");
        const versions = holding && ` To finish, delete the versions that still hold them: ${holding}.`;
        report(`Erased ${some(examples)}.${versions}`, null, done.remaining);
        await changed(examples);
      },
    });

  return { element, relabelAs, relabel, unlearn, erase };
}
