// Asking before a step is taken.

import { h, newId } from "../dom.js";
import { button, form, toast } from "./widgets.js";

/**
 * Resolves to whether `run` was confirmed and succeeded. While it fails, the dialog stays and says why.
 * A request that has been sent cannot be cancelled, so closing the dialog then still waits for its outcome.
 */
export async function ask({ title, content, confirm, danger = false, run = () => {} }) {
  const id = newId();
  let running;
  const submit = async () => {
    await (running = Promise.resolve().then(run)).finally(() => (running = null));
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
  const close = () => dialog.close();
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", close);
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  removeEventListener("hashchange", close);
  dialog.remove();
  if (!running) return dialog.returnValue === "done";
  toast("That had been sent already, so it goes ahead.", "info");
  return running.then(
    () => true,
    (error) => (toast(error.message, "error"), false),
  );
}
