// A text box with the evidence marked in it. The marks are drawn on a copy of the text that lies behind the box.

import { fill, h } from "../dom.js";
import { sideName } from "./answer.js";

export function markedBox(attributes) {
  const copy = h("div.copy", { "aria-hidden": "true", dir: "auto" });
  const box = h("textarea", { dir: "auto", spellcheck: "false", ...attributes });
  const element = h("div.marked", h("div", copy, box));
  let [marked, weights] = [[], []];

  // While the next answer is on its way, the marks before the edit stay and the others go.
  function draw() {
    const characters = [...box.value];
    const edited = characters.findIndex((character, index) => character !== marked[index]);
    const kept = weights.slice(0, edited < 0 ? characters.length : edited);
    fill(copy, runs(characters, kept), "\n");
  }
  box.addEventListener("input", draw);

  /** A long text that is not being typed in opens at its strongest mark. */
  function reveal() {
    const strongest = [...copy.children].find((mark) => mark.style.getPropertyValue("--level") === "3");
    if (!strongest || document.activeElement === box) return;
    const below = strongest.getBoundingClientRect().top - element.getBoundingClientRect().top;
    if (below < 0 || below > element.clientHeight - 30) element.scrollTop += below - element.clientHeight / 3;
  }

  return {
    box,
    element,
    /** Spans count code points. A word gets the sum of the features that cover it. Says whether any was marked. */
    mark(parts) {
      marked = [...box.value];
      weights = new Float32Array(marked.length);
      for (const { weight, spans } of parts) {
        for (const [start, end] of spans)
          for (let at = start; at < end; at++) if (marked[at]?.trim()) weights[at] += weight;
      }
      draw();
      reveal();
      return weights.some(Boolean);
    },
  };
}

function runs(characters, weights) {
  const strongest = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 0);
  const level = (at) =>
    weights[at] ? Math.sign(weights[at]) * Math.ceil((3 * Math.abs(weights[at])) / strongest) : 0;
  const nodes = [];
  for (let start = 0, end = 0; start < characters.length; start = end) {
    const strength = level(start);
    while (end < characters.length && level(end) === strength) end++;
    const text = characters.slice(start, end).join("");
    nodes.push(
      strength
        ? h(strength > 0 ? "mark.for" : "mark.against", { "--level": Math.abs(strength) }, text)
        : text,
    );
  }
  return nodes;
}

export const legend = (explanation) =>
  h(
    "p.legend",
    ["for", "against"].map((side) => h(`mark.${side}`, sideName(explanation, side))),
    "Deeper colour is stronger evidence.",
  );
