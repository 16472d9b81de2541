// Versions: freeze, name, download, compare, roll back and delete.

import { call, download, may, modelPath, perform } from "../api.js";
import { h, newId } from "../dom.js";
import { bytes, count, date } from "../format.js";
import { ask } from "../parts/dialog.js";
import { comparing } from "../parts/evaluating.js";
import { button, card, emptyState, field, form, hint, notice, toast } from "../parts/widgets.js";

export async function versionsView(page, model) {
  const { versions } = await call({ path: modelPath(model.name, "versions"), signal: page.signal });
  versions.sort((a, b) => b.version - a.version);
  const steps = may("admin") && stepsFor(page, model);
  return [
    liveCard(model, steps),
    card(
      "Versions",
      versions.length
        ? h(
            "ol.versions",
            versions.map((version) => versionRow(model, version, steps)),
          )
        : emptyState("There are no versions yet. Freeze one, and you can always come back to it."),
    ),
    versions.length > 0 && comparing(page, model, versions),
    steps &&
      h(
        "section.card",
        h(
          "div.row.spread",
          h("div", h("h2", "Delete this model"), hint("Its versions and lessons go with it.")),
          button("Delete model", steps.deleteModel, { class: "risky" }),
        ),
      ),
  ];
}

function liveCard(model, steps) {
  const note = h("input", { maxlength: 2000, placeholder: "Optional" });
  const state = model.live_version
    ? `It is the same as version ${model.live_version}.`
    : "It has changes that are in no version yet.";
  return card(
    "The live model",
    hint(`It answers requests and takes lessons. ${state} Freezing keeps a copy that never changes.`),
    steps
      ? form(
          () => steps.freeze(note.value),
          h(
            "div.row.bottom",
            field("Note", note),
            h("button.primary", "Freeze"),
            button("Download", () => steps.download()),
          ),
        )
      : notice("info", "Freezing, downloading and rolling back need the admin key."),
  );
}

function versionRow(model, { version, note, created, examples, bytes: size, holds_erased: erased }, steps) {
  const live = version === model.live_version;
  const aliases = Object.keys(model.aliases).filter((alias) => model.aliases[alias] === version);
  const action = (text, step, style = "") =>
    button(text, () => step(version), {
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
        aliases.map(aliasChip),
      ),
      note && h("p.note", h("bdi", note)),
      hint(`${date(created)} · ${count(examples, "example")} · ${bytes(size)}`),
      erased && hint("It holds examples that were erased, so it cannot go live."),
    ),
    steps &&
      h(
        "div.row.tight",
        !live &&
          !erased &&
          action(version < (model.live_version ?? Infinity) ? "Roll back" : "Make live", steps.activate),
        action("Alias", steps.alias, "quiet"),
        action("Download", steps.download, "quiet"),
        action("Delete", steps.deleteVersion, "quiet risky"),
      ),
  );
}

function stepsFor(page, model) {
  const { name } = model;
  const change = (method, parts, json) => perform({ method, path: modelPath(name, ...parts), json });
  const askThenRefresh = async (question) => (await ask(question)) && page.refresh();
  const remove = (title, text, confirm, parts) =>
    ask({ title, content: h("p", text), confirm, danger: true, run: () => change("DELETE", parts) });

  return {
    async freeze(note) {
      const { version } = await change("POST", ["versions"], { note });
      toast(`Frozen as version ${version}.`);
      await page.refresh();
    },

    download: (version) =>
      download({
        path: modelPath(name, "file"),
        query: { version },
        saveAs: `${name}${version ? `.v${version}` : ""}.safetensors`,
      }),

    activate: (version) =>
      askThenRefresh({
        title: `Make version ${version} live?`,
        content: h(
          "p",
          `Version ${version} replaces the live ${name} model at once. `,
          model.live_version
            ? `You can return to version ${model.live_version} at any time.`
            : "What is live now is frozen first, with its lessons, so you can return to it.",
        ),
        confirm: "Make it live",
        danger: true,
        async run() {
          const done = await change("POST", ["activate"], { version });
          toast(
            `Version ${version} is live.${done.previous_version ? ` What was live is version ${done.previous_version}.` : ""}`,
          );
        },
      }),

    alias(version) {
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
      return askThenRefresh({
        title: `Point an alias at version ${version}`,
        content: [field("Alias", alias, help), known],
        confirm: "Set alias",
        run: () => change("PUT", ["aliases", alias.value], { version }),
      });
    },

    async removeAlias(alias) {
      const text = "Requests that name it will be refused. The version stays.";
      if (await remove(`Remove the alias ${alias}?`, text, "Remove alias", ["aliases", alias]))
        await page.refresh();
    },

    async deleteVersion(version) {
      const text = "This cannot be undone. The live model stays as it is.";
      if (await remove(`Delete version ${version}?`, text, "Delete version", ["versions", version]))
        await page.refresh();
    },

    async deleteModel() {
      const text = `This deletes the model, its lessons and ${count(model.versions.length, "version")}. It cannot be undone.`;
      if (!(await remove(`Delete ${name}?`, text, "Delete for good", []))) return;
      toast(`Deleted “${name}”.`);
      location.hash = "#/";
    },
  };
}
