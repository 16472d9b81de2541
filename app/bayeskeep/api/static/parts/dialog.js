// Asking before a step is taken.

import { events, session } from "../api.js";
import { h, newId } from "../dom.js";
import { button, form, toast } from "./widgets.js";

/**
 * Resolves to whether `run` was confirmed and succeeded. While it fails, the dialog stays and says why.
 * A request that has been sent cannot be cancelled, so closing the dialog then still waits for its outcome.
 * A dialog that only `tells` something has no Cancel.
 */
export async function ask({ title, content, confirm, danger = false, tells = false, run = () => {} }) {
  const id = newId();
  let running;
  const submit = async () => {
    await (running = Promise.resolve().then(run)).finally(() => (running = null));
    dialog.close("done");
  };
  const actions = h(
    "div.row.end",
    !tells && button("Cancel", () => dialog.close(), { autofocus: danger }),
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
  const open = new AbortController();
  addEventListener("hashchange", close, { signal: open.signal });
  events.addEventListener("unauthorized", close, { signal: open.signal });
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  open.abort();
  dialog.remove();
  if (!running) return dialog.returnValue === "done";
  if (session.caller) toast("That had been sent already, so it goes ahead.", "info");
  return running.then(
    () => true,
    (error) => (toast(error.message, "error"), false),
  );
}
