// Erase a person: find their examples in every state, and remove them for good.

import { call, modelPath, session } from "../api.js";
import { fill, h } from "../dom.js";
import { count, date } from "../format.js";
import { erase } from "../parts/erasing.js";
import { inputView } from "../parts/inputs.js";
import { button, card, emptyState, field, form, hint, label, warnings } from "../parts/widgets.js";

const [PAGE, SHOWN] = [1000, 280]; // examples in a request, and characters of each
const LISTED = 50; // at a time
const MOST = 10_000; // examples in one erasure
const STATES = { learned: "Learned", waiting: "Waits for a label", unlearned: "Unlearned, but still stored" };

export async function eraseView(page, model) {
  const box = h("input", {
    type: "search",
    required: true,
    pattern: ".*\\S.*",
    maxlength: 500,
    autocomplete: "off",
  });
  const [found, outcome] = [h("div.stack"), h("div.stack", { role: "status" })];
  const ask = (part, query) =>
    call({
      path: modelPath(model.name, part),
      query: { ...query, tenant: model.tenant },
      signal: page.signal,
    });

  /** An id also finds an example whose input is not kept. */
  async function search() {
    const q = box.value.trim();
    fill(outcome);
    fill(found);
    const named = await ask("example", { id: q }).catch((error) => {
      if (error.status !== 404 && error.status !== 422) throw error;
    });
    const examples = named ? [named] : [];
    let answer = {};
    do {
      answer = await ask("examples", { q, state: "all", limit: PAGE, cursor: answer.next });
      if (answer.total > MOST) throw new Error(`That matches ${count(answer.total, "example")}: add a word.`);
      examples.push(...answer.examples);
    } while (answer.next);
    // Erasing an id takes all that was ever stored under it, so each is listed once.
    const distinct = [...Map.groupBy(examples, ({ id }) => id).values()].map(([first]) => first);
    fill(
      found,
      warnings(answer.warnings),
      distinct.length ? matches(distinct) : emptyState("No example matches."),
    );
  }

  function matches(examples) {
    const [chosen, list] = [new Set(examples.map(({ id }) => id)), h("ul.examples")];
    const erasing = button("", proceed, { class: "danger" });
    const more = button("Show more", showMore, { class: "small" });
    function recount() {
      erasing.textContent = `Erase ${count(chosen.size, "example")}`;
      erasing.hidden = !chosen.size;
    }
    function row({ id, input, label: given, state, time }) {
      const onchange = ({ target }) => recount(target.checked ? chosen.add(id) : chosen.delete(id));
      const about = [
        given !== null && h("span.chip", label(given)),
        hint(`${STATES[state]} · ${date(time)}`),
      ];
      return h(
        "li",
        h("input", { type: "checkbox", "aria-label": "Erase this one", checked: true, onchange }),
        h("div", inputView(input, model, SHOWN), h("div.chips", about)),
      );
    }
    function showMore() {
      list.append(...examples.slice(list.children.length, list.children.length + LISTED).map(row));
      more.hidden = list.children.length === examples.length;
    }
    async function proceed() {
      const done = await erase(model, [...chosen]);
      if (!done) return;
      box.value = "";
      fill(found);
      fill(outcome, done);
      box.focus();
      await page.reload();
    }
    recount();
    showMore();
    return [
      h("div.row.spread", hint(`Found ${count(examples.length, "example")}.`), erasing),
      list,
      h("div", more),
    ];
  }

  const { total: tenants } = session.caller.tenant
    ? {}
    : await call({ path: modelPath(model.name, "tenants"), query: { limit: 1 }, signal: page.signal });
  return card(
    "Erase a person",
    hint(
      "This looks through what is learned, what waits for a label, and what was unlearned or is only in a version.",
    ),
    tenants > 0 &&
      warnings([
        `The shared examples and each tenant's are searched apart. This model has ${count(tenants, "tenant")}.`,
      ]),
    form(
      search,
      h("div.row.bottom", field("A name, an address or an example's id", box), h("button.primary", "Search")),
    ),
    found,
    outcome,
  );
}
