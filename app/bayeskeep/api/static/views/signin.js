// Asking for a key.

import { signIn } from "../api.js";
import { h } from "../dom.js";
import { field, form, hint } from "../parts/widgets.js";

export function signInView(proceed) {
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const submit = async () => {
    await signIn(key.value.trim());
    await proceed();
  };
  return h(
    "section.card.narrow",
    h("h1", "This server needs a key"),
    hint(
      "Ask whoever runs it. A read key can try models, a teach key can also correct them, and an admin key can do everything.",
    ),
    form(
      submit,
      field("Key", key, "It is kept in this tab until you close it."),
      h("button.primary", "Continue"),
    ),
  );
}
