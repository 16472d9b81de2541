// Try and teach: the answer follows what is typed, and a click corrects it.

import { call, may, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { editorFor } from "../editors/index.js";
import { answerView, evidenceView } from "../parts/answer.js";
import { legend } from "../parts/marked.js";
import { teacher } from "../parts/teacher.js";
import { card, emptyState, notice, warnings } from "../parts/widgets.js";

const PAUSE = 150; // milliseconds without a keystroke before asking
const CLASSES_SHOWN = 5;
const FEATURES_MARKED = 30;

export async function tryView(page, model) {
  const [answer, evidence, key] = [h("div.stack"), h("div.stack"), h("div")];
  const spoken = h("p.unseen", { role: "status" });
  let timer, asking;

  /**
   * `through` is `call` after a lesson, whose own request should stay on show as code.
   * Its `revision` keeps a replica that is behind from giving the old answer.
   */
  async function predict(through, revision) {
    timer = clearTimeout(timer);
    asking?.abort();
    asking = new AbortController();
    const signal = AbortSignal.any([asking.signal, page.signal]);
    try {
      const example = editor.read();
      if (!example) return draw(emptyState(editor.prompt));
      const request = example.request("explain", {
        top_k: CLASSES_SHOWN,
        top: FEATURES_MARKED,
        min_revision: revision,
      });
      const result = await through({ ...request, signal });
      draw([answerView(result, model), warnings(result.warnings)], result);
    } catch (error) {
      if (!signal.aborted) draw(notice("error", error.message));
    }
  }

  function draw(content, result) {
    const explanation = result?.explanations[0];
    fill(answer, content);
    fill(evidence, explanation && card("Why", evidenceView(explanation, model)));
    fill(key, editor.mark(explanation) && legend(explanation));
    spoken.textContent = result?.predictions[0] == null ? "" : `Predicted: ${result.predictions[0]}`;
    teaching?.offer(result);
  }

  const editor = await editorFor(page, model, () => {
    asking?.abort(); // its marks would be for the text as it was
    clearTimeout(timer);
    timer = setTimeout(predict, PAUSE, perform);
  });
  const taught = () => page.reload().then(() => predict(call, model.revision));
  const teaching = may("teach") && model.learning ? await teacher(page, model, editor, taught) : null;
  const refusal = model.learning
    ? "This key can only read. Correcting the model needs a teach key."
    : "Learning is switched off for this model. An admin key can switch it on, under Settings.";
  await predict(perform);

  return h(
    "div.bench",
    h("section.card.input", editor.element, key),
    h("section.card.answer", h("h2", "What the model thinks"), answer, spoken),
    h(
      "section.card.teach",
      { onclick: () => timer && predict(call) }, // or the pause would end, and hide the lesson's request
      h("h2", "Teach the right answer"),
      teaching?.element ?? notice("info", refusal),
    ),
    h("div.why", evidence),
  );
}
