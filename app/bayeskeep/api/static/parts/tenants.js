// Tenants: choosing one to work with, and listing and erasing them.

import { call, forgetInputs, may, modelPath, pageOf, perform, session } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { count, number } from "../format.js";
import { ask } from "./dialog.js";
import { button, card, field, hint, label, link, toast } from "./widgets.js";

const ABOUT = "A tenant, such as a mailbox or a customer, is answered from the shared examples and its own.";
const PAGE = 20;

/** Shows the tenant of the page's address, and leads to the same page for another. */
export function tenantChoice(model, tab) {
  const { name, tenant } = model;
  async function change() {
    const known = h("datalist", { id: newId() });
    const box = h("input", {
      value: tenant,
      maxlength: 256,
      list: known.id,
      placeholder: "None: the shared model",
    });
    if (may("teach")) {
      const { tenants } = await call({ path: modelPath(name, "tenants") });
      fill(
        known,
        tenants.map((each) => h("option", { value: each.tenant })),
      );
    }
    if (
      await ask({
        title: "Work with one tenant",
        content: [field("Tenant", box, ABOUT), known],
        confirm: "Switch",
      })
    )
      location.hash = pageOf({ name, tenant: box.value.trim() }, tab);
  }
  return [
    tenant && h("span.chip.tenant", "For the tenant ", label(tenant)),
    !session.caller.tenant &&
      button(tenant ? "Change tenant" : "For everyone", change, {
        class: "small quiet menu",
        title: "Work with one tenant",
      }),
  ];
}

/** Resolves to whether it was erased. The name goes in the query, where even `..` is only a name. */
export const eraseTenant = ({ name }, tenant, examples) =>
  ask({
    title: `Erase “${tenant}”?`,
    content: h(
      "p",
      `This removes its ${count(examples, "example")} for good. It then gets the shared answers.`,
    ),
    confirm: "Erase for good",
    danger: true,
    async run() {
      const { remaining } = await perform({
        method: "DELETE",
        path: modelPath(name, "tenants"),
        query: { tenant },
      });
      forgetInputs();
      toast(["The tenant is erased.", ...remaining].join(" "), remaining.length ? "warning" : "success");
    },
  });

/** Nothing, for a model that has no tenants. */
export async function tenantsCard(page, model) {
  const [list, foot] = [h("ul.entries"), h("div")];

  async function load(cursor) {
    const query = { limit: PAGE, cursor };
    const { tenants, next, total } = await call({
      path: modelPath(model.name, "tenants"),
      query,
      signal: page.signal,
    });
    list.append(...tenants.map(row));
    fill(foot, next && button("Show more", () => load(next), { class: "small" }));
    return total;
  }

  function row({ tenant, examples }) {
    const erase = async () => (await eraseTenant(model, tenant, examples)) && page.refresh();
    return h(
      "li",
      h(
        "div.chips",
        link(label(tenant), pageOf({ ...model, tenant }, "examples")),
        hint(count(examples, "example")),
      ),
      button("Erase", erase, { class: "small quiet risky", "aria-label": `Erase ${tenant}` }),
    );
  }

  const total = await load();
  return total > 0 && card("Tenants", hint(`${ABOUT} This model has ${number(total)}.`), list, foot);
}
