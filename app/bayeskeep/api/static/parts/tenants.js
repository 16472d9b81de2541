// Tenants: choosing one to work with, and listing and erasing them.

import { call, modelPath, pageOf, perform } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { ask } from "./dialog.js";
import { button, card, field, form, hint, label, link, toast, warnings } from "./widgets.js";

const ABOUT = "A tenant, such as a mailbox or a customer, is answered from the shared examples and its own.";
const PAGE = 20;

/** The tenant is in the page's address. Until there is one, this stays folded away. */
export function tenantChoice({ name, tenant }, tab) {
  const box = h("input", { value: tenant, maxlength: 256, placeholder: "None: the shared model" });
  const go = () => (location.hash = pageOf(name, tab, { tenant: box.value.trim() }));
  return h(
    "details",
    { open: Boolean(tenant) },
    h("summary", tenant ? ["For the tenant ", label(tenant)] : "Work with one tenant"),
    form(go, h("div.row.bottom", field("Tenant", box), h("button", "Switch")), hint(ABOUT)),
  );
}

/** Nothing, for a model that has no tenants. */
export async function tenantsCard({ signal }, model) {
  const [list, foot, element] = [h("ul.entries"), h("div"), h("div.stack")];

  async function load(cursor) {
    const query = { limit: PAGE, cursor };
    const { tenants, next, total } = await call({ path: modelPath(model.name, "tenants"), query, signal });
    fill(list, cursor && [...list.children], tenants.map(row));
    fill(foot, next && button("Show more", () => load(next), { class: "small" }));
    if (!cursor)
      fill(element, total > 0 && card("Tenants", hint(`${ABOUT} This model has ${total}.`), list, foot));
  }

  const erase = (tenant, examples) =>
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
          path: modelPath(model.name, "tenants", tenant),
        });
        toast(`Erased “${tenant}”.`);
        await load();
        element.append(...warnings(remaining));
      },
    });

  const row = ({ tenant, examples }) =>
    h(
      "li",
      h(
        "div.chips",
        label(tenant),
        link(count(examples, "example"), pageOf(model.name, "examples", { tenant })),
      ),
      h(
        "div.row.tight",
        link("Try", pageOf(model.name, "try", { tenant }), "button small quiet"),
        button("Erase", () => erase(tenant, examples), {
          class: "small quiet risky",
          "aria-label": `Erase ${tenant}`,
        }),
      ),
    );

  await load();
  return element;
}
