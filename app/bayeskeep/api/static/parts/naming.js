// A model's name.

import { h } from "../dom.js";
import { field } from "./widgets.js";

/** A file's name is suggested only if all its letters can be kept. */
export function nameField(file) {
  const stem = file?.name.split(".")[0].normalize("NFKD").replace(/\p{M}/gu, "") ?? "";
  const value = /(?![a-z])\p{L}/iu.test(stem)
    ? ""
    : stem
        .replace(/[^\w-]+/g, "-")
        .replace(/^[_-]+|-+$/g, "")
        .slice(0, 64);
  const input = h("input", { value, required: true, pattern: "[A-Za-z0-9][\\w.\\-]{0,63}" });
  const help = "It goes in addresses, so it takes A to Z, digits, “_”, “.” and “-”.";
  return { input, element: field("Name", input, help) };
}
