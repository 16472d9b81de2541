// A message, pasted or dropped.

import { acceptDrops, dropZone } from "../parts/widgets.js";
import { example, partsOf, writingBox } from "./text.js";

const MESSAGE_SHOWN = 20_000; // bytes of a dropped message; the server gets all of it

export function mailEditor(context) {
  const { draft, model } = context;
  const { element, mark, write } = writingBox(context, "Message", {
    placeholder: "Paste a whole message, with its headers",
  });
  const take = async (file) => {
    write(await file.slice(0, MESSAGE_SHOWN).text());
    draft.file = file; // its bytes are sent, since the box cannot hold other encodings than UTF-8
  };
  element.append(dropZone("Or drop a message", "An .eml file, as a mail program saves it.", take));
  acceptDrops(element.querySelector(".marked"), take);

  function read() {
    const { text, file } = draft;
    if (!text.trim()) return null;
    if (!file) return example(model, text, /^subject: *(.+)/im.exec(text)?.[1] ?? text);
    const request = (path, fields) => ({
      path,
      file,
      type: "message/rfc822",
      query: { model: model.name, ...fields },
    });
    return { summary: file.name, same: file, request };
  }
  return {
    element,
    prompt: "Paste or drop a message, and the answer appears here.",
    read,
    mark: (explanation) =>
      mark(partsOf(explanation).map((part) => ({ ...part, spans: spansOf(part.feature, draft.text) }))),
  };
}

/** The server reads a message decoded, so it gives no spans. Words that stand plainly in the source are found here. */
function spansOf(feature, source) {
  const words = feature.replace(/^subject: ?/, "");
  if (!/^[\p{L}\p{N} ]+$/u.test(words)) return [];
  const text = source.slice(0, MESSAGE_SHOWN);
  const subject = /^subject:(.*)/dim.exec(text)?.indices[1] ?? [0, 0];
  const body = [/^[\w-]+[: ]/.test(text) ? Math.max(text.indexOf("\n\n"), 0) : 0, text.length];
  const [from, to] = words === feature ? body : subject;
  const pattern = new RegExp(`(?<![a-z0-9])${words.replaceAll(" ", "\\W+")}(?![a-z0-9])`, "giu");
  const points = (units) => [...text.slice(0, from + units)].length;
  const matches = [...text.slice(from, to).matchAll(pattern)].slice(0, 20);
  return matches.map(({ 0: found, index }) => [points(index), points(index + found.length)]);
}
