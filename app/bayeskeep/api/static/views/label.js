// Label: work through inputs that have no class yet, the most useful first.

import { call, may, modelPath, pageOf, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, count, number, probability } from "../format.js";
import { recall, remember } from "../memory.js";
import { accuracyChart } from "../parts/charts.js";
import { classChooser } from "../parts/classes.js";
import { dataZone } from "../parts/dropping.js";
import { inputView } from "../parts/inputs.js";
import { filePreview, uploadOf } from "../parts/preview.js";
import { outgrownNotice } from "../parts/rebuilding.js";
import { recentAccuracy } from "../parts/report.js";
import { tagChooser } from "../parts/tags.js";
import { button, card, emptyState, facts, form, hint, label, link, toast } from "../parts/widgets.js";
import { notKept } from "./examples.js";

const ROUND = 10; // inputs that are labelled before the rest are ranked again
const UNDONE = 20; // steps that can be taken back
const SHOWN = 1500; // characters of an input

export async function labelView(page, model) {
  if (!model.keep_examples) return card("Label", notKept(model, "it cannot keep inputs for you to label"));
  if (!model.learning)
    return card(
      "Label",
      emptyState(
        "Learning is switched off for this model.",
        may("admin") && link("Change that in Settings", pageOf(model.name, "settings"), "button"),
      ),
    );
  const growth = h("section.card");
  const drawGrowth = () => fill(growth, growthView(model));
  const steps = recall(memoryOf(model), []);
  const working = model.waiting_examples > 0 || steps.length > 0;
  drawGrowth();
  return [
    working && h("div.bench", await desk(page, model, steps, drawGrowth), growth),
    intake(page, model, working),
  ];
}

const memoryOf = (model) => `labels ${model.name} ${model.activated_revision}`;

/** `steps` are the examples that this tab has labelled or discarded, the last at the end. */
async function desk(page, model, steps, changed) {
  const [shown, verdict, last] = [
    h("div.stack", { "aria-live": "polite" }),
    h("div.row"),
    h("div.row.spread"),
  ];
  const chooser = (model.multilabel ? tagChooser : classChooser)(
    model,
    (chosen) => once(() => give(chosen)),
    { verb: "Label", keys: true },
  );
  const skipped = new Set();
  let [queue, offered, busy] = [[], [], false];
  let current, guess;

  /** One step at a time: a key that is pressed meanwhile was meant for the input that is leaving. */
  async function once(step) {
    if (busy) return;
    busy = true;
    try {
      await step();
      await next();
      element.focus({ preventScroll: true });
    } finally {
      busy = false;
    }
  }

  async function next() {
    remember(memoryOf(model), steps.slice(-UNDONE));
    await page.reload();
    if (!queue.length) {
      const query = { order: "unsure", limit: Math.min(ROUND + skipped.size, 1000) };
      const { examples } = await call({
        path: modelPath(model.name, "examples"),
        query,
        signal: page.signal,
      });
      queue = examples.filter(({ id }) => !skipped.has(id));
    }
    const json = { model: model.name, inputs: [queue[0]?.input], top_k: 5 };
    const answer =
      queue.length && model.examples ? await call({ path: "predict", json, signal: page.signal }) : {};
    draw(answer.top?.[0] ?? [], answer.predictions?.[0]);
    changed();
  }

  /** If the next input fails to come, the same one is labelled again, which is still one step. */
  function took(example, chosen) {
    if (steps.at(-1)?.id === example.id) steps.pop();
    steps.push({ id: example.id, input: example.input, label: chosen });
    queue = queue.filter((each) => each !== example);
  }
  const unlearn = ({ id }) => perform({ path: "unlearn", json: { model: model.name, ids: [id] } });

  async function give(chosen) {
    const json = { ids: [current.id], label: chosen };
    const { unknown_ids: gone } = await perform({ path: modelPath(model.name, "relabel"), json });
    took(current, chosen);
    if (gone.length) toast("That input had been discarded elsewhere, so it was not learned.", "info");
  }

  async function discard() {
    await unlearn(current);
    took(current, null);
  }

  function skip() {
    skipped.add(current.id);
    queue = queue.filter((each) => each !== current);
  }

  async function undo() {
    const step = steps.at(-1);
    await unlearn(step);
    await perform({
      path: modelPath(model.name, "examples"),
      json: { inputs: [step.input], ids: [step.id] },
    });
    queue.unshift(steps.pop());
  }

  const action = (text, key, step, style) =>
    button([text, h("kbd", { "aria-hidden": "true" }, key)], () => once(step), {
      class: style,
      "aria-keyshortcuts": key,
    });

  function draw(ranked, predicted) {
    [current, guess] = [queue[0], ranked[0] && { ...ranked[0], label: predicted }];
    offered = chooser.offer(
      ranked.map((each) => each.label),
      predicted,
    );
    chooser.element.hidden = !current;
    const again =
      skipped.size > 0 && button("Go through the skipped ones", () => once(() => skipped.clear()));
    fill(
      shown,
      h(
        "div.row.spread",
        h("h2", model.multilabel ? "Which tags does this have?" : "Which class is this?"),
        hint(`${number(model.waiting_examples)} waiting`),
      ),
      current
        ? h("div.specimen", inputView(current.input, model, SHOWN))
        : emptyState(again ? "Only the ones you skipped are left." : "Every input has its label.", again),
      guess &&
        !model.multilabel &&
        hint(
          "The model's guess is ",
          h("strong", label(guess.label)),
          `, at ${probability(guess.probability)}.`,
        ),
    );
    fill(
      verdict,
      guess &&
        !model.multilabel &&
        action(["Accept ", label(guess.label)], "Enter", () => give(guess.label), "primary"),
    );
    const { label: given } = steps.at(-1) ?? {};
    const was = given === null ? "discarded" : ["labelled ", h("strong", label(given))];
    fill(
      last,
      h(
        "div.row.tight",
        current && [action("Skip", "S", skip, "small quiet"), action("Discard", "D", discard, "small quiet")],
      ),
      steps.length > 0 &&
        h("div.row", hint("The last one was ", was, "."), action("Undo", "U", undo, "small")),
    );
  }

  /** The keys work while the focus is in this card, and not in its text box. */
  function onkeydown(event) {
    const { key, target } = event;
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || target === chooser.box) return;
    if (key === "Enter" && target !== element) return;
    if (key === "Enter" && model.multilabel) return current && chooser.element.requestSubmit();
    const chosen = key === "Enter" ? guess?.label : offered[Number(key) - 1];
    const step =
      current && chosen !== undefined
        ? () => give(chosen)
        : { s: current && skip, d: current && discard, u: steps.length && undo }[key.toLowerCase()];
    if (!step && key !== "/") return;
    event.preventDefault();
    if (step) once(step).catch((error) => error.name === "AbortError" || toast(error.message, "error"));
    else chooser.box.focus();
  }

  const element = h(
    "section.card.desk",
    { tabindex: -1, autofocus: true, "aria-label": "Labelling", onkeydown },
    shown,
    verdict,
    chooser.element,
    last,
  );
  await next();
  return element;
}

function growthView(model) {
  const { recent, history } = model.quality;
  return [
    h("h2", "How often its guess was right"),
    facts([
      ["Recently", recentAccuracy(recent)],
      ["Examples learned", number(model.examples)],
    ]),
    history.length > 1 ? accuracyChart(history) : hint("A chart appears after ten more labels or so."),
    hint("You are shown the inputs that it is least sure of, so it does better than this on the rest."),
    outgrownNotice(model),
  ];
}

function intake(page, model, working) {
  const stage = h("div.stack");
  let upload;
  function take(file) {
    upload = uploadOf(file, upload);
    const preview = filePreview(page, upload, { model, labelled: false });
    async function add() {
      await preview.settled();
      const { waiting, unchanged } = await perform({
        path: modelPath(model.name, "examples_file"),
        ...upload,
      });
      const known = unchanged ? ` The model has learned ${count(unchanged, "other")} already.` : "";
      toast(`${count(waiting, "input waits", "inputs wait")} for a label.${known}`);
      await page.refresh();
    }
    fill(
      stage,
      h("h3", `${file.name} · ${bytes(file.size)}`),
      form(add, preview.element, h("div", h("button.primary", "Start labelling"))),
    );
  }
  return card(
    working ? "Add more inputs" : "Label inputs, the most useful first",
    !working &&
      hint(
        "Give the model inputs that have no class yet. It asks about those it can learn most from, and offers its guess.",
      ),
    dataZone("Drop a file of inputs, or choose one", take, { labelled: false }),
    stage,
  );
}
