// Label: work through inputs that have no class yet, the most useful first.

import { call, may, modelPath, pageOf, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, count, number, probability } from "../format.js";
import { accuracyChart } from "../parts/charts.js";
import { classChooser } from "../parts/classes.js";
import { dataZone } from "../parts/dropping.js";
import { inputView } from "../parts/inputs.js";
import { filePreview, uploadOf } from "../parts/preview.js";
import { Queue } from "../parts/queue.js";
import { recentAccuracy } from "../parts/report.js";
import { tagChooser } from "../parts/tags.js";
import { button, card, emptyState, facts, form, hint, label, link, toast } from "../parts/widgets.js";
import { notKept } from "./examples.js";

const SHOWN = 1500; // characters of an input
const TYPED_IN = "input:not([type=checkbox], [type=file]), select, textarea, dialog";

export async function labelView(page, model) {
  if (!model.keep_examples) return card("Label", notKept(model, "it cannot keep inputs for you to label"));
  if (!model.learning)
    return card(
      "Label",
      emptyState(
        "Learning is switched off for this model.",
        may("admin") && link("Change that in Settings", pageOf(model, "settings"), "button"),
      ),
    );
  const [queue, growth, { signal }] = [new Queue(page, model), h("section.card"), page];
  const working = model.waiting_examples > 0 || queue.steps.length > 0;
  signal.addEventListener("abort", () => signal.reason.inPlace || queue.giveBack());
  addEventListener("pagehide", () => queue.giveBack(), { signal });
  return [
    working && h("div.bench", await desk(page, model, queue, () => fill(growth, growthView(model))), growth),
    intake(page, model, working),
  ];
}

async function desk(page, model, queue, changed) {
  const [shown, verdict, last] = [
    h("div.stack", { "aria-live": "polite" }),
    h("div.row"),
    h("div.row.spread"),
  ];
  const give = (chosen) => once(() => queue.label(chosen));
  const chooser = (model.multilabel ? tagChooser : classChooser)(model, give, { verb: "Label", keys: true });
  let [offered, busy] = [[], false];
  let current, guess;

  /** One step at a time: a key that is pressed meanwhile was meant for the input that is leaving. */
  async function once(step) {
    if (busy) return;
    busy = true;
    try {
      // If the next input failed to come, the one on show has had its step.
      if (current === queue.inputs[0]) await step();
      await next();
    } catch (error) {
      if (error.code !== "example_changed") throw error;
      await next();
      toast("Somebody else dealt with that input first, so it was left as they have it.", "info");
    } finally {
      busy = false;
    }
    element.focus({ preventScroll: true });
  }

  async function next() {
    await page.reload();
    await queue.fill();
    const json = { model: model.name, tenant: model.tenant, inputs: [queue.inputs[0]?.input], top_k: 5 };
    const asks = queue.inputs.length > 0 && model.examples > 0;
    const answer = asks ? await call({ path: "predict", json, signal: page.signal }) : {};
    draw(answer.top?.[0] ?? [], answer.predictions?.[0]);
    changed();
  }

  const skip = () => once(() => queue.skip());
  const discard = () => once(() => queue.discard());
  const undo = () =>
    once(async () => {
      if (!(await queue.undo()))
        toast("That example has been changed since, so it was left as it is.", "info");
    });

  const action = (text, key, step, style) =>
    button([text, h("kbd", { "aria-hidden": "true" }, key)], step, {
      class: style,
      "aria-keyshortcuts": key,
    });

  function nothingLeft() {
    if (!model.waiting_examples) return emptyState("Every input has its label.");
    const again = () => once(() => queue.skipped.clear());
    return queue.skipped.size
      ? emptyState(
          "Only the ones you skipped are left for you.",
          button("Go through the skipped ones", again),
        )
      : emptyState("Others are labelling the inputs that are left.", button("Look again", again));
  }

  function draw(ranked, predicted) {
    [current] = queue.inputs;
    guess = !model.multilabel && ranked[0] && { ...ranked[0], label: predicted };
    offered = chooser.offer(
      ranked.map((each) => each.label),
      predicted,
    );
    chooser.element.hidden = !current;
    fill(
      shown,
      h(
        "div.row.spread",
        h("h2", model.multilabel ? "Which tags does this have?" : "Which class is this?"),
        hint(`${number(model.waiting_examples)} waiting`),
      ),
      current ? h("div.specimen", inputView(current.input, model, SHOWN)) : nothingLeft(),
      guess &&
        hint(
          "The model's guess is ",
          h("strong", label(guess.label)),
          `, at ${probability(guess.probability)}.`,
        ),
    );
    fill(
      verdict,
      guess && action(["Accept ", label(guess.label)], "Enter", () => give(guess.label), "primary"),
    );
    const { label: given } = queue.steps.at(-1) ?? {};
    const was = given === null ? "discarded" : ["labelled ", h("strong", label(given))];
    fill(
      last,
      h(
        "div.row.tight",
        current && [action("Skip", "S", skip, "small quiet"), action("Discard", "D", discard, "small quiet")],
      ),
      queue.steps.length > 0 &&
        h("div.row", hint("The last one was ", was, "."), action("Undo", "U", undo, "small")),
    );
  }

  function stepFor({ key, target }) {
    if (target === chooser.box && key === "Escape") {
      return () => {
        chooser.box.value = "";
        element.focus();
      };
    }
    if (target.closest(TYPED_IN) || (key === "Enter" && target.closest("a, button, summary, input")))
      return null;
    if (key.toLowerCase() === "u") return queue.steps.length > 0 && undo;
    if (!current) return null;
    if (key === "Enter" && model.multilabel) return () => chooser.element.requestSubmit();
    const chosen = key === "Enter" ? guess?.label : offered[Number(key) - 1];
    if (chosen !== undefined) return () => give(chosen);
    return { s: skip, d: discard, "/": () => chooser.box.focus() }[key.toLowerCase()];
  }

  /** The keys work anywhere on the page, except where something is being typed. */
  async function onkeydown(event) {
    const step = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey) && stepFor(event);
    if (!step) return;
    event.preventDefault();
    try {
      await step();
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message, "error");
    }
  }

  const element = h(
    "section.card.desk",
    { tabindex: -1, autofocus: true, "aria-label": "Labelling" },
    shown,
    verdict,
    chooser.element,
    last,
  );
  await next();
  addEventListener("keydown", onkeydown, { signal: page.signal });
  return element;
}

function growthView(model) {
  const { recent, history } = model.quality;
  return [
    h("h2", "How often its guess was right"),
    facts([
      ["Recently", recentAccuracy(recent)],
      ["Examples learned", number((model.own ?? model).examples)],
    ]),
    history.length > 1 && accuracyChart(history),
    hint("The inputs that it is least sure of come first, which pulls this figure down."),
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
        file,
        query: { ...upload.query, tenant: model.tenant },
      });
      const known = unchanged ? ` The model had ${number(unchanged)} of the file's already.` : "";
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
      hint("Give the model inputs that have no class yet. It asks about those it can learn most from."),
    dataZone("Drop a file of inputs, or choose one", take, { labelled: false }),
    stage,
  );
}
