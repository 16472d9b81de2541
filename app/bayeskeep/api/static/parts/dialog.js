// Asking before a step is taken.

import { h, newId } from "../dom.js";
import { button, form } from "./widgets.js";

/** Resolves to whether `run` was confirmed and succeeded. While it fails, the dialog stays and says why. */
export function ask({ title, content, confirm, danger = false, run }) {
  const id = newId();
  const submit = async () => {
    await run();
    dialog.close("done");
  };
  const actions = h(
    "div.row.end",
    button("Cancel", () => dialog.close(), { autofocus: danger }),
    h(danger ? "button.danger" : "button.primary", confirm),
  );
  const dialog = h(
    "dialog",
    { "aria-labelledby": id },
    form(submit, h("h2", { id }, title), content, actions),
  );
  document.body.append(dialog);
  dialog.showModal();
  const closed = new AbortController();
  addEventListener("hashchange", () => dialog.close(), { signal: closed.signal });
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      closed.abort();
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}
