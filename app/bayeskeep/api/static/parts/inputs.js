// A kept input, for reading.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { clip, oneLine } from "../format.js";
import { button } from "./widgets.js";

export const readMessage = (file) => call({ path: "read_message", file, type: "message/rfc822" });

/** Its first `length` characters, with a way to see the rest. */
export function inputView(input, model, length) {
  const element = h("p.input", { dir: "auto" });
  const show = (text) => {
    const short = clip(text, length);
    fill(
      element,
      short,
      short !== text && button("Show all", () => fill(element, text), { class: "small quiet" }),
    );
  };
  if (input === null) return h("p.hint", "Its input is not kept.");
  if (input.trim?.() === "") return h("p.hint", "Its text is empty.");
  if (model.input !== "mail") show(oneLine(input, model));
  else {
    const raw = input.base64 ? Uint8Array.from(atob(input.base64), (byte) => byte.charCodeAt(0)) : input;
    const file = new Blob([raw]);
    readMessage(file).then(
      ({ subject, text }) => show(`${subject}\n${text}`),
      () => file.text().then(show),
    );
  }
  return element;
}
