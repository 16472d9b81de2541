// The panel that shows what was just done as curl and as Python.

import { events, session } from "../api.js";
import { h } from "../dom.js";
import { curl, python } from "../snippets.js";
import { copyButton, hint, scroller, toggle } from "./widgets.js";

export function codePanel() {
  let request, write;
  const text = h("pre");
  const keyHint = hint("Set BAYESKEEP_KEY to your key first. The key itself is never shown.");

  function draw() {
    if (!request) return;
    const keyed = Boolean(session.caller?.keys_required);
    text.textContent = write(request, keyed);
    keyHint.hidden = !keyed;
    panel.hidden = false;
  }

  const languages = toggle(
    "Language",
    [
      [curl, "curl"],
      [python, "Python"],
    ],
    (chosen) => {
      write = chosen;
      draw();
    },
  );
  const panel = h(
    "section.card.code",
    { hidden: true },
    h("div.row.spread", h("h2", "Your last step, as code"), h("div.row", languages, copyButton(text))),
    scroller("Code", text),
    keyHint,
  );
  events.addEventListener("performed", ({ detail }) => {
    request = detail;
    draw();
  });
  events.addEventListener("left", () => {
    request = text.textContent = null;
    panel.hidden = true;
  });
  return panel;
}
