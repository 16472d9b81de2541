// Examples: search what the model has learned, find the wrong labels, and mend them.

import { call, download, may, modelPath, pageOf } from "../api.js";
import { fill, h, keepingFocus } from "../dom.js";
import { count, date, labelText, number, probability } from "../format.js";
import { inputView } from "../parts/inputs.js";
import { mending } from "../parts/mending.js";
import {
  button,
  checkbox,
  emptyState,
  field,
  hint,
  label,
  link,
  loading,
  notice,
  searchBox,
  select,
  toggle,
  warnings,
} from "../parts/widgets.js";

const PAGE = 25;
const MOST = 1000; // examples in one request
const SHOWN = 280; // characters of each input
const ORDERS = [
  ["newest", "Newest"],
  ["oldest", "Oldest"],
  ["suspect", "Likely wrong labels"],
];

/** Says that a model keeps no examples, and leads to where that is changed. */
export const notKept = (model, loss) =>
  emptyState(
    `This model does not keep its examples, so ${loss}.${may("admin") ? "" : " An admin key can change that."}`,
    may("admin") && link("Change that in Settings", pageOf(model, "settings"), "button"),
  );

export function examplesView(page, model) {
  // The filters are kept in the address. The search is not, since a browser's history outlasts an erasure.
  const filters = Object.fromEntries(
    ["label", "predicted", "order", "like"].map((name) => [name, page.query.get(name) ?? ""]),
  );
  const given = () => Object.fromEntries(Object.entries(filters).filter(([, value]) => value));
  const [about, bar, list, foot] = [h("div.stack"), h("div.row.selection"), h("ul.examples"), h("div")];
  const [selected, { tenant }] = [new Set(), model];
  const selects = model.learning || may("admin");
  const here = (query) => pageOf(model, "examples", query);
  const search = searchBox(page, (q) => filter({ q }), { maxlength: 500 });
  const classes = h("select", { onchange: () => filter({ label: classes.value }) });
  let [examples, total, asking, likeness] = [[], 0];

  const mend = mending(model, async ({ erased } = {}) => {
    if (erased) {
      [search.value, likeness] = ["", null];
      await filter({ q: "", like: "" });
    }
    await Promise.all([load(undefined, examples.length), page.reload()]);
    drawClasses();
  });

  function filter(changes) {
    Object.assign(filters, changes);
    history.replaceState(null, "", here({ ...filters, q: "" }));
    return load();
  }

  async function fetchPage(cursor, limit, signal) {
    const { like, ...query } = given();
    if (!like) {
      const asked = { ...query, tenant, unkept: !query.q, limit, cursor };
      return call({ path: modelPath(model.name, "examples"), query: asked, signal });
    }
    // The chosen example may itself be unlearned here, and its like should then stay on show.
    likeness ??= await call({ path: modelPath(model.name, "example"), query: { id: like, tenant }, signal });
    const json = { model: model.name, tenant, inputs: [likeness.input], top: PAGE };
    const { similar } = await call({ path: "similar", json, signal });
    return { examples: similar[0], total: similar[0].length };
  }

  /** The page after `cursor`; or else the list from its start, as far as it was `shown`. */
  async function load(cursor, shown = 0) {
    asking?.abort();
    const signal = AbortSignal.any([(asking = new AbortController()).signal, page.signal]);
    fill(foot, loading("Looking…"));
    try {
      const found = await fetchPage(cursor, Math.min(Math.max(PAGE, shown), MOST), signal);
      const known = new Set(cursor ? examples.map(({ id }) => id) : []);
      examples = [...(cursor ? examples : []), ...found.examples.filter(({ id }) => !known.has(id))];
      total = found.total;
      if (!cursor) selected.clear();
      fill(about, explanation(), warnings(found.warnings));
      draw();
      fill(foot, found.next ? button("Show more", () => load(found.next)) : !examples.length && nothing());
    } catch (error) {
      if (signal.aborted) return;
      if (!cursor) [list, bar].forEach((stale) => fill(stale));
      fill(
        foot,
        notice("error", error.message),
        button("Try again", () => load(cursor)),
      );
    }
  }

  function nothing() {
    const { order: _, ...narrowed } = given();
    if (Object.keys(narrowed).length) return emptyState("No example matches.");
    return model.keep_examples
      ? emptyState("There are no examples yet.", link("Teach one", pageOf(model), "button"))
      : notKept(model, "they cannot be listed");
  }

  function explanation() {
    const all = link("See all examples", here());
    if (filters.like) return hint("The examples most like the one you chose, which is among them. ", all);
    if (filters.predicted)
      return hint(
        "Examples ",
        filters.label && ["of ", h("strong", label(filters.label))],
        " that the model, had it not learned them, would take for ",
        h("strong", label(filters.predicted)),
        ". ",
        all,
      );
    return (
      filters.order === "suspect" &&
      hint(
        "The model judged each example as if it had not learned it. Those it most disagrees with come first.",
      )
    );
  }

  function row(example) {
    const { id, input, predicted, confidence, similarity } = example;
    const onchange = ({ target }) =>
      drawBar(target.checked ? selected.add(example) : selected.delete(example));
    const action = (text, step, name) => button(text, step, { class: "small quiet", name: `${name} ${id}` });
    const disputed = predicted != null && labelText(predicted) !== labelText(example.label);
    const details = [
      disputed && `The model would answer otherwise, at ${probability(confidence)}`,
      similarity && `${Math.round(100 * similarity)}% alike`,
      example.correction && "A correction",
      !disputed && date(example.time),
    ];
    return h(
      "li",
      selects &&
        h("input", { type: "checkbox", "aria-label": "Select", checked: selected.has(example), onchange }),
      h(
        "div",
        inputView(input, model, SHOWN),
        h(
          "div.row.spread",
          h("div.chips", h("span.chip", label(example.label)), hint(details.filter(Boolean).join(" · "))),
          h(
            "div.row.tight",
            model.learning &&
              disputed &&
              action(["Make it ", label(predicted)], () => mend.relabelAs([example], predicted), "relabel"),
            model.learning && action("Relabel", () => mend.relabel([example]), "relabel"),
            input !== null && link("Similar", here({ like: id }), "button small quiet"),
            model.learning && action("Unlearn", () => mend.unlearn([example]), "unlearn"),
          ),
        ),
      ),
    );
  }

  function drawBar() {
    const onchange = ({ target }) =>
      draw(target.checked ? examples.forEach((each) => selected.add(each)) : selected.clear());
    const checked = selected.size > 0 && selected.size === examples.length;
    const action = (text, step) =>
      button(`${text} ${number(selected.size)}`, () => step([...selected]), { class: "small" });
    keepingFocus(bar, () =>
      fill(
        bar,
        selects &&
          examples.length > 0 &&
          checkbox("Select all shown", { name: "all", checked, onchange }).element,
        selected.size > 0 && [
          model.learning && [action("Relabel", mend.relabel), action("Unlearn", mend.unlearn)],
          may("admin") && action("Erase", mend.erase),
        ],
        h("p.hint", { role: "status" }, count(total, "example")),
      ),
    );
  }

  function draw() {
    keepingFocus(list, () => fill(list, examples.map(row)));
    drawBar();
  }

  function drawClasses() {
    const { classes: names, class_examples: sizes } = model.own ?? model;
    const options = new Map(filters.label ? [[filters.label, `${filters.label} (0)`]] : []);
    names.forEach((each, place) => options.set(String(each), `${each} (${number(sizes[place])})`));
    fill(classes, [...select([["", "Every class"], ...options]).options]);
    classes.value = filters.label;
  }

  const exporting = () =>
    download({
      path: modelPath(model.name, "export"),
      query: {
        format: model.input === "mail" ? "jsonl" : "csv",
        tenant,
        label: filters.label || undefined,
        q: filters.q || undefined,
      },
      saveAs: `${model.name}-examples.${model.input === "mail" ? "jsonl" : "csv"}`,
    });
  const reorder = (order) => order === (filters.order || "newest") || filter({ order });
  const controls = () => [
    h("div.row.bottom", model.keep_examples && field("Search", search), field("Class", classes)),
    h(
      "div.row.spread",
      toggle("Order", ORDERS.slice(0, model.keep_examples ? 3 : 2), reorder, filters.order),
      may("admin") && model.kept_examples > 0 && button("Export", exporting, { class: "small" }),
    ),
  ];
  drawClasses();
  load();
  return h(
    "section.card",
    h("h2.unseen", "Examples"),
    !filters.like && !filters.predicted && controls(),
    about,
    bar,
    list,
    foot,
    mend.element,
  );
}
