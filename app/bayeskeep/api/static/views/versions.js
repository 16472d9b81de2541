// Versions: freeze, name, download, compare, roll back, bring in and delete.

import { call, download, may, modelPath, pageOf, perform, session } from "../api.js";
import { fill, h, keepingFocus, newId } from "../dom.js";
import { bytes, count, date } from "../format.js";
import { ask } from "../parts/dialog.js";
import { dropZone } from "../parts/dropping.js";
import { comparing } from "../parts/evaluating.js";
import { importVersion } from "../parts/importing.js";
import { heldBack, reportOf, trainingReport } from "../parts/report.js";
import {
  button,
  card,
  checkbox,
  emptyState,
  field,
  form,
  hint,
  link,
  notes,
  notice,
  toast,
  warnings,
} from "../parts/widgets.js";
import { CONTROLS } from "../wording.js";

const EXPLAINED = 5; // of the newest versions that have not gone live

export async function versionsView(page, model) {
  if (model.tenant) {
    const shared = link(
      "See the shared model's versions",
      pageOf({ name: model.name }, "versions"),
      "button",
    );
    return emptyState("A tenant has no versions of its own.", !session.caller.tenant && shared);
  }
  if (page.query.has("report")) return reportView(page, model, Number(page.query.get("report")));
  const [state, list, comparison] = [hint(), h("div"), comparing(page, model)];
  const steps = may("admin") && stepsFor(page, model, () => page.reload().then(draw));
  let versions;

  /** Only what a step can change is drawn again, so that a note or a comparison outlasts it. */
  async function draw() {
    ({ versions } = await call({ path: modelPath(model.name, "versions"), signal: page.signal }));
    versions.sort((a, b) => b.version - a.version);
    const waiting = versions.filter((each) => each.has_report && each.version > model.based_on_version);
    await Promise.all(
      waiting
        .slice(0, EXPLAINED)
        .map(async (each) => (each.report = await reportOf(page, model, each.version))),
    );
    fill(state, `${standing(model)} Freezing keeps a copy that never changes.`);
    keepingFocus(list, () =>
      fill(
        list,
        versions.length
          ? h(
              "ol.entries",
              versions.map((version) => versionRow(model, version, steps)),
            )
          : emptyState("There are no versions yet. Freeze one, and you can always come back to it."),
      ),
    );
    comparison.offer(versions);
  }
  await draw();

  const note = h("input", { maxlength: 2000, placeholder: "Optional" });
  const freeze = async () => {
    await steps.freeze(note.value, versions);
    note.value = "";
  };
  return [
    card(
      "The live model",
      state,
      steps
        ? form(
            freeze,
            h(
              "div.row.bottom",
              field("Note", note),
              h("button.primary", "Freeze"),
              button("Download", () => steps.download()),
            ),
          )
        : notice("info", "Freezing, downloading and rolling back need an admin key."),
    ),
    card("Versions", list),
    comparison.element,
    steps &&
      dropZone(
        "Drop a model file to add it as a version",
        "It does not go live until you say so.",
        steps.upload,
      ),
  ];
}

async function reportView(page, model, version) {
  const report = await reportOf(page, model, version);
  return [
    card(
      `The report of version ${version}`,
      report
        ? [
            hint("It shows the version as it was made, under the names that its classes had then."),
            heldBack(report),
            notes(report.notes),
            warnings(report.warnings),
          ]
        : hint("There is none. Only a version that was trained or rebuilt here has one."),
      h("div", link("All versions", pageOf(model, "versions"))),
    ),
    report && trainingReport(report),
  ];
}

function standing({ live_version: same, based_on_version: base }) {
  if (same) return `It is the same as version ${same}.`;
  return base
    ? `It is built on version ${base}, and has changed since.`
    : "It has changes that are in no version yet.";
}

/** Whether the live model was once just this version, so that going to it is going back. */
const isAncestor = (model, { version, revision, frozen }) =>
  version <= model.based_on_version || (frozen && revision >= model.activated_revision);

/** Whether it is an earlier live model, whose lessons the present one may lack. */
const hasOtherLessons = (model, { version, revision, lessons }) =>
  lessons > model.lessons &&
  revision < model.activated_revision &&
  version !== model.based_on_version &&
  model.versions.includes(model.based_on_version);

function versionRow(model, about, steps) {
  const { version, note, created, examples, bytes: size, holds_erased: erased } = about;
  const live = version === model.live_version;
  const aliases = Object.keys(model.aliases).filter((alias) => model.aliases[alias] === version);
  const action = (text, step, style = "") =>
    button(text, () => step(about), {
      name: `${text} ${version}`,
      class: `small ${style}`,
      "aria-label": `${text}: version ${version}`,
    });
  const aliasChip = (alias) =>
    h(
      "span.chip",
      alias,
      steps && button("×", () => steps.removeAlias(alias), { "aria-label": `Remove alias ${alias}` }),
    );
  return h(
    "li",
    h(
      "div",
      h(
        "div.chips",
        h("h3", `Version ${version}`),
        live && h("span.chip.live", "● Live"),
        !live && version === model.based_on_version && h("span.chip.live", "The live model is built on it"),
        aliases.map(aliasChip),
      ),
      note && h("p.note", h("bdi", note)),
      hint(
        `${date(created)} · ${count(examples, "example")} · ${bytes(size)}`,
        about.has_report && [" · ", link("Report", pageOf(model, "versions", { report: version }))],
      ),
      about.report && heldBack(about.report),
      erased && hint("It holds examples that were erased, so it cannot go live."),
    ),
    steps &&
      h(
        "div.row.tight",
        !live && !erased && action(isAncestor(model, about) ? "Roll back" : "Make live", steps.activate),
        !erased && hasOtherLessons(model, about) && action("Take its lessons", steps.takeLessons, "quiet"),
        action("Alias", steps.alias, "quiet"),
        action("Download", steps.download, "quiet"),
        action("Delete", steps.deleteVersion, "quiet risky"),
      ),
  );
}

function stepsFor(page, model, redraw) {
  const { name } = model;
  /** The page is drawn again even after a failure, since a request whose reply was lost may have been done. */
  const change = (method, parts, json) =>
    perform({ method, path: modelPath(name, ...parts), json }).finally(redraw);
  const remove = (title, text, confirm, parts) =>
    ask({ title, content: h("p", text), confirm, danger: true, run: () => change("DELETE", parts) });

  return {
    async freeze(note, versions) {
      await page.reload();
      const same = versions.find(({ version }) => version === model.live_version);
      if (same && [same.note, ""].includes(note))
        return toast(`Nothing has changed: the live model is version ${same.version}.`, "info");
      const { version } = await change("POST", ["versions"], { note });
      toast(`Frozen as version ${version}.`);
    },

    upload: (file) => importVersion(name, file).finally(redraw),

    async download({ version } = {}) {
      const saveAs = `${name}${version ? `.v${version}` : ""}.safetensors`;
      const help = "Another server can then search, mend and rebuild it. Whoever has the file can read them.";
      const { box, element } = checkbox("Include its examples", {}, help);
      const run = () =>
        download({
          path: modelPath(name, "file"),
          query: { version, examples: box.checked || undefined },
          saveAs,
        });
      return ask({
        title: `Download ${version ? `version ${version}` : "the live model"}`,
        content: [
          h(
            "p",
            "Drop the file on another server's console to move the model. Settings and tenants stay behind.",
          ),
          model.keep_examples && element,
        ],
        confirm: "Download",
        run,
      });
    },

    async activate({ version, frozen }) {
      await redraw(); // lessons may have come since the page was opened
      const lessons = checkbox(
        CONTROLS.keep_lessons,
        { checked: !frozen },
        "Corrections, labels and added files.",
      );
      const before = model.live_version
        ? `You can return to version ${model.live_version} at any time.`
        : "What is live now is frozen first, so you can return to it.";
      return ask({
        title: `Make version ${version} live?`,
        content: [
          h("p", `Version ${version} replaces the live ${name} model at once. ${before}`),
          model.lessons > 0 && lessons.element,
          model.forget_after_days > 0 &&
            hint(
              `It first forgets its examples that are older than ${count(model.forget_after_days, "day")}. `,
              "To have them back, switch forgetting off under Settings.",
            ),
        ],
        confirm: "Make it live",
        danger: true,
        async run() {
          const done = await change("POST", ["activate"], {
            version,
            keep_lessons:
              lessons.box.checked === lessons.box.defaultChecked ? undefined : lessons.box.checked,
          });
          const kept = done.lessons_kept
            ? `, with ${count(done.lessons_kept, "example")} that had been taught`
            : "";
          const was = done.previous_version ? ` What was live is version ${done.previous_version}.` : "";
          toast(`Version ${version} is live${kept}.${was}`);
        },
      });
    },

    takeLessons: ({ version }) =>
      ask({
        title: `Take the lessons of version ${version}?`,
        content: h("p", "The live model learns those that it lacks, and keeps its own. It is frozen first."),
        confirm: "Take them",
        async run() {
          await change("POST", ["activate"], {
            version: model.based_on_version,
            lessons_from: version,
          });
          toast(`The live model has the lessons of version ${version}.`);
        },
      }),

    alias({ version }) {
      const known = h(
        "datalist",
        { id: newId() },
        Object.keys(model.aliases).map((value) => h("option", { value })),
      );
      const alias = h("input", {
        required: true,
        list: known.id,
        placeholder: "stable",
        pattern: "[A-Za-z][\\w.\\-]{0,63}",
      });
      const help =
        "A letter, then letters, digits, “_”, “.” and “-”. An alias in use moves here, and so do requests that name it.";
      return ask({
        title: `Point an alias at version ${version}`,
        content: [field("Alias", alias, help), known],
        confirm: "Set alias",
        run: () => change("PUT", ["aliases", alias.value], { version }),
      });
    },

    removeAlias(alias) {
      const text = "Requests that name it will be refused. The version stays.";
      return remove(`Remove the alias ${alias}?`, text, "Remove alias", ["aliases", alias]);
    },

    deleteVersion({ version }) {
      const text = "This cannot be undone. The live model stays as it is.";
      return remove(`Delete version ${version}?`, text, "Delete version", ["versions", version]);
    },
  };
}
