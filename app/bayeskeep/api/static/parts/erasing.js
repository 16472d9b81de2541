// Erasing examples for good.

import { forgetInputs, modelPath, perform } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { ask } from "./dialog.js";
import { warnings } from "./widgets.js";

/** Asks once. Gives what to show of the outcome, or nothing if the user thinks again. */
export async function erase(model, ids) {
  let done;
  async function run() {
    done = await perform({ path: modelPath(model.name, "erase"), json: { tenant: model.tenant, ids } });
    forgetInputs();
  }
  await ask({
    title: `Erase ${count(ids.length, "example")} for good?`,
    content: h("p", "They leave the model and its versions, and no later file brings them back."),
    confirm: "Erase for good",
    danger: true,
    run,
  });
  if (!done) return null;
  const holding = done.versions_holding.join(", ");
  const rest = holding ? [`To finish, delete the versions that still hold erased examples: ${holding}.`] : [];
  return [h("p", `Erased ${count(done.erased, "example")}.`), warnings([...rest, ...done.remaining])];
}
