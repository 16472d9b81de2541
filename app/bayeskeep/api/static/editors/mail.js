// A message, pasted or dropped.

import { h } from "../dom.js";
import { bytes } from "../format.js";
import { ask } from "../parts/dialog.js";
import { acceptDrops, dropZone } from "../parts/dropping.js";
import { readMessage } from "../parts/inputs.js";
import { button, hint } from "../parts/widgets.js";
import { example, partsOf, writingBox } from "./text.js";

const SEARCHED = 20_000; // characters in which words are marked

export function mailEditor(context) {
  const { draft, model } = context;
  const { element, box, mark, write } = writingBox(context, "Message", {
    placeholder: "Paste a whole message, with its headers",
  });
  const dropped = h("div.row.spread");

  /** The box shows a dropped message as a mail program would, while the model gets its very bytes. */
  function hold(file) {
    draft.file = file;
    box.readOnly = Boolean(file);
    dropped.replaceChildren(
      ...(file
        ? [
            hint(h("bdi", file.name), ` · ${bytes(file.size)} · The model reads the whole file.`),
            h(
              "div.row.tight",
              button("Edit", edit, { class: "small quiet" }),
              button("Clear", clear, { class: "small quiet" }),
            ),
          ]
        : []),
    );
  }
  async function take(file) {
    const { subject, text } = await readMessage(file);
    hold(file);
    write(`Subject: ${subject}\n\n${text}`);
  }
  async function edit() {
    const content = h(
      "p",
      "It keeps the subject and the text. The other headers and any attachments are left behind, so the answer may change.",
    );
    if (!(await ask({ title: "Edit a copy of the message?", content, confirm: "Edit a copy" }))) return;
    hold(null);
    write(box.value);
    box.focus();
  }
  function clear() {
    hold(null);
    write("");
    box.focus();
  }
  hold(draft.file);
  element.append(dropped, dropZone("Or drop a message", "An .eml file, as a mail program saves it.", take));
  acceptDrops(element.querySelector(".marked"), take);

  function read() {
    const { text, file } = draft;
    if (!text.trim()) return null;
    if (!file) return example(model, text, /^subject: *(.+)/im.exec(text)?.[1] ?? text);
    const request = (path, fields) => ({
      path,
      file,
      type: "message/rfc822",
      query: { model: model.name, tenant: model.tenant, ...fields },
    });
    return { summary: file.name, request };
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
  const text = source.slice(0, SEARCHED);
  const subject = /^subject:(.*)/dim.exec(text)?.indices[1] ?? [0, 0];
  const body = [/^[\w-]+[: ]/.test(text) ? Math.max(text.indexOf("\n\n"), 0) : 0, text.length];
  const [from, to] = words === feature ? body : subject;
  const pattern = new RegExp(`(?<![a-z0-9])${words.replaceAll(" ", "\\W+")}(?![a-z0-9])`, "giu");
  const points = (units) => [...text.slice(0, from + units)].length;
  const matches = [...text.slice(from, to).matchAll(pattern)].slice(0, 20);
  return matches.map(({ 0: found, index }) => [points(index), points(index + found.length)]);
}
