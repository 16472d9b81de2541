// Taking files: dropped or chosen; one, several mailboxes, or a folder.

import { fill, h } from "../dom.js";
import { pack } from "./packing.js";
import { button, field, hint, toast } from "./widgets.js";

const FORMATS = "CSV, Excel, JSON, Parquet, mailboxes, or a folder or zip with a folder for each class.";
const UNLABELLED_FORMATS = "CSV, Excel, JSON, Parquet, a mailbox, or a folder or zip of texts.";

const reported = (promise) => promise.catch((error) => toast(error.message, "error"));

/** `take` gets pairs of a path and a file. */
function onDrop(element, take) {
  const hover = (on) => element.classList.toggle("dropping", on);
  element.addEventListener("dragover", (event) => hover(event.dataTransfer.types.includes("Files")));
  element.addEventListener("dragleave", () => hover(false));
  element.addEventListener("drop", ({ dataTransfer: { items } }) => {
    hover(false);
    const found = [...items].filter(({ kind }) => kind === "file").map(filesOf);
    if (found.length) reported(Promise.all(found).then((lists) => take(lists.flat())));
  });
  return element;
}

function filesOf(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? walk(entry) : [[file.name, file]];
}

async function walk(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;)
    found.push(await Promise.all(some.map(walk)));
  return found.flat(2);
}

function picker(take, attributes) {
  const onchange = async () => {
    const entries = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
    input.value = ""; // so that the same file can be chosen again, once mended
    if (entries.length) await take(entries);
  };
  const input = h("input", { type: "file", onchange: () => reported(onchange()), ...attributes });
  return input;
}

function zone(title, help, take, multiple) {
  const input = picker(take, { class: "unseen", multiple });
  return onDrop(h("label.drop", input, h("strong", title), h("span.hint", help)), take);
}

const single = (take) => (entries) => {
  if (entries.length !== 1 || entries[0][0].includes("/")) throw new Error("Drop one file at a time.");
  return take(entries[0][1]);
};

export const acceptDrops = (element, take) => onDrop(element, single(take));

export const dropZone = (title, help, take) => zone(title, help, single(take));

export const isMail = async (file) =>
  /\.(eml|mbox|mbx)$/i.test(file.name) || /^From .*\r?\n[\w-]+:/.test(await file.slice(0, 1000).text());

/** A guess from a mailbox's name, or nothing where a wrong guess could go unnoticed. */
function classOf(name) {
  if (/(^|[^a-z])((not|non|no)[^a-z]?(spam|junk)|ham|inbox)([^a-z]|$)/i.test(name)) return "ham";
  return /^(spam|junk)(\.\w+)?$/i.test(name) ? "spam" : "";
}

/**
 * For a data set, which `take` gets as one file. Mailboxes hold no labels, so each is asked its class.
 * While those are being changed, `take` gets null: the file that it had is out of date.
 */
export function dataZone(title, take, { labelled = true } = {}) {
  const [mailboxes, asking] = [[], h("div.stack")];

  async function sort(entries) {
    if (!entries.length) throw new Error("That folder holds no files.");
    const [[path, first]] = entries;
    const loose = !entries.some(([each]) => each.includes("/"));
    const mail = loose && (await Promise.all(entries.map(([, file]) => isMail(file)))).every(Boolean);
    if (mail && labelled) {
      for (const [name, file] of entries) mailboxes.push({ file, label: classOf(name) });
      return askClasses();
    }
    if (loose && !mail && entries.length > 1) throw new Error("Drop one file at a time, or a folder.");
    mailboxes.length = 0;
    fill(asking);
    return take(loose && entries.length === 1 ? first : pack(loose ? "mail" : path.split("/")[0], entries));
  }

  function askClasses() {
    take(null);
    const row = (mailbox) => {
      const oninput = ({ target }) => {
        mailbox.label = target.value.trim();
        take(null);
      };
      const remove = () => askClasses(mailboxes.splice(mailboxes.indexOf(mailbox), 1));
      return h(
        "div.row.bottom",
        field(`Class of ${mailbox.file.name}`, h("input", { value: mailbox.label, oninput })),
        button("Remove", remove, { class: "quiet", "aria-label": `Remove ${mailbox.file.name}` }),
      );
    };
    const proceed = () => {
      if (mailboxes.some(({ label }) => !/^[^./][^/]*$/.test(label)))
        throw new Error("Give each mailbox a class, with no “/” in it and no “.” at its start.");
      const entries = mailboxes.map(({ file, label }, place) => [`${label}/${place + 1}`, file]);
      return take(pack("mail", entries));
    };
    fill(
      asking,
      mailboxes.length > 0 && [
        hint("Mail carries no labels, so say what each mailbox holds. Drop more above to add them."),
        mailboxes.map(row),
        h("div", button("Use these mailboxes", proceed)),
      ],
    );
  }

  const folder = picker(sort, { webkitdirectory: true, hidden: true });
  const choose = button("Choose a folder instead", () => folder.click(), { class: "small quiet" });
  return h(
    "div.stack",
    h("div.dropper", zone(title, labelled ? FORMATS : UNLABELLED_FORMATS, sort, true), choose, folder),
    asking,
  );
}
