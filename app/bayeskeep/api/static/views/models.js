// The first page: the models that the key reaches, a page at a time.

import { call, may, modelPath, pageOf, perform, session } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, count } from "../format.js";
import { ask } from "../parts/dialog.js";
import { dataZone } from "../parts/dropping.js";
import { jobList, listJobs } from "../parts/jobs.js";
import { button, card, emptyState, field, hint, label, link, notice, searchBox } from "../parts/widgets.js";
import { explained } from "../wording.js";
import { createEmpty, createFrom } from "./create.js";
import { deleteModel } from "./settings.js";

const PAGE = 24;
const CLASSES_SHOWN = 4;

export async function modelsView(page) {
  const [list, foot] = [h("ul.models"), h("div")];
  let [prefix, latest] = [page.query.get("prefix") ?? ""];

  async function load(cursor) {
    const asked = (latest = call({
      path: "models",
      query: { prefix, limit: PAGE, cursor },
      signal: page.signal,
    }));
    const { models, next, damaged = [] } = await asked;
    if (asked !== latest) return [];
    fill(
      list,
      cursor && [...list.children],
      damaged.map((model) => damagedCard(page, model)),
      models.map(modelCard),
    );
    const none = prefix ? "No model's name starts with that." : "There are no models yet.";
    fill(foot, next ? button("Show more", () => load(next)) : !list.children.length && emptyState(none));
    return models;
  }
  function search(text) {
    prefix = text;
    history.replaceState(null, "", prefix ? `#/?${new URLSearchParams({ prefix })}` : "#/");
    return load();
  }

  const [models, jobs] = await Promise.all([load(), listJobs(page)]);
  // A model that is being made, or failed to be, has no page of its own on which to find its job.
  const started = jobs.filter(({ mode }) => mode !== "retune");
  const newest = [...Map.groupBy(started, ({ model }) => model).values()].map(([job]) => job);
  const unfinished = newest.filter(({ state, code }) => state !== "done" && code !== "cancelled");
  const usual = models.find(({ name }) => name === session.caller.default_model);
  const trains = may("admin") && !session.caller.tenant;
  const finder = {
    value: prefix,
    maxlength: 64,
    placeholder: "Find by a name's start",
    "aria-label": "Find a model",
  };
  return [
    h(
      "div.welcome",
      h(
        "div.stack",
        h("h1", "Classifiers that learn while they serve"),
        h(
          "p.lead",
          "Bayeskeep sorts text, mail and table rows into classes. It shows why, and learns from each correction.",
        ),
        usual && h("div", link(`Try the ${usual.name} model`, pageOf(usual), "button primary")),
      ),
      trains && dataZone("Drop a labelled file or a model file, or choose one", createFrom),
    ),
    unfinished.length > 0 && card("Training", jobList(page, unfinished)),
    h("div.row.catalog", h("h2.large", "Models"), searchBox(page, search, finder), trains && createEmpty()),
    list,
    foot,
  ];
}

function damagedCard(page, { name, ...fault }) {
  const rebuild = async () => {
    const { job } = await perform({ path: modelPath(name, "rebuild"), json: {} });
    location.hash = `#/jobs/${job}`;
  };
  async function restore() {
    const version = h("input", { required: true });
    const content = field("Version", version, "Its number, or an alias.");
    const run = () => perform({ path: modelPath(name, "activate"), json: { version: version.value.trim() } });
    if (await ask({ title: `Make a version of ${name} live`, content, confirm: "Make it live", run }))
      await page.refresh();
  }
  const remove = async () => (await deleteModel({ name })) && page.refresh();
  return h(
    "li.card",
    h("h3", `${name} is out of service`),
    notice("error", explained(fault)),
    may("admin")
      ? h(
          "div.row",
          button("Rebuild", rebuild),
          button("Use a version", restore),
          button("Delete", remove, { class: "risky" }),
        )
      : hint("An admin key can mend or delete it."),
  );
}

function modelCard(model) {
  const { name, classes } = model;
  const others = classes.length - CLASSES_SHOWN;
  return h(
    "li.card.model",
    h("h3", link(name, pageOf(model))),
    hint(`${INPUTS[model.input]} · ${count(model.examples, "example")}`),
    h(
      "p.chips",
      classes.slice(0, CLASSES_SHOWN).map((each) => h("span.chip", label(each))),
      others > 0 && h("span.hint", `and ${count(others, "more class", "more classes")}`),
      !classes.length && h("span.hint", "No classes yet: teach it its first example."),
    ),
  );
}
