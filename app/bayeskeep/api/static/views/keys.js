// Keys: create one, copy it once, list them and revoke them.

import { call, managesKeys, perform, session, signIn } from "../api.js";
import { fill, h } from "../dom.js";
import { date, sentence } from "../format.js";
import { ask } from "../parts/dialog.js";
import { button, card, copyButton, emptyState, field, form, hint, select, toast } from "../parts/widgets.js";

const PAGE = 100;
const ROLES = [
  ["read", "Read: ask the models"],
  ["teach", "Teach: also label and correct"],
  ["admin", "Admin: everything"],
];
const LIFETIMES = [
  ["", "Never"],
  ["1", "In a day"],
  ["30", "In 30 days"],
  ["365", "In a year"],
];

export async function keysView(page) {
  const heading = h("h1", "Keys");
  if (!managesKeys())
    return [heading, emptyState("Keys are managed with an admin key that reaches every model.")];
  return [heading, session.caller.keys_required ? [newKey(page), await keyList(page)] : firstKey(page)];
}

/** The secret is on the page only while this dialog is open. */
function showOnce({ key }) {
  const secret = h("code.secret", key);
  const content = [h("p", "Copy it now. It is never shown again."), secret, h("div", copyButton(secret))];
  return ask({ title: "The new key", content, confirm: "Done", tells: true });
}

/** Any other first key would leave nobody who can make a second. */
function firstKey(page) {
  async function create() {
    let made;
    async function run() {
      made = await perform({ path: "keys", json: { role: "admin", models: ["*"], note: "The first key" } });
      await signIn(made.key);
    }
    const content = h(
      "p",
      "From then on every request needs a key, also from programs that use the server now. That cannot be undone.",
    );
    await ask({ title: "Require keys?", content, confirm: "Create the key", danger: true, run });
    if (!made) return;
    await showOnce(made);
    await page.refresh();
  }
  return card(
    "This server has no keys",
    hint(
      "Whoever reaches it can do everything. The first key is an admin key, with which you make the others.",
    ),
    h("div", button("Create the first key", create, { class: "primary" })),
  );
}

function newKey(page) {
  const [role, lifetime] = [select(ROLES), select(LIFETIMES)];
  const models = h("input", { required: true, placeholder: "tickets, acme-*" });
  const [tenant, note] = [h("input", { maxlength: 256 }), h("input", { maxlength: 2000 })];
  async function create() {
    const json = {
      role: role.value,
      models: models.value.split(/[\s,]+/).filter(Boolean),
      tenant: tenant.value.trim() || undefined,
      expires: lifetime.value ? new Date(Date.now() + lifetime.value * 86_400_000).toISOString() : undefined,
      note: note.value,
    };
    await showOnce(await perform({ path: "keys", json }));
    await page.refresh();
  }
  const fields = [
    field("Note", note, "Who or what it is for."),
    field("Role", role),
    field("Models", models, "Names, or prefixes such as acme-*. A * alone is every model."),
    field("Tenant", tenant, "If there is one, the key always acts as that tenant."),
    field("Expires", lifetime),
  ];
  return card("New key", form(create, h("div.fields", fields), h("div", h("button.primary", "Create"))));
}

async function keyList(page) {
  const [list, foot] = [h("ul.entries"), h("div")];
  async function load(cursor) {
    const { keys, next } = await call({ path: "keys", query: { limit: PAGE, cursor }, signal: page.signal });
    list.append(...keys.map((key) => keyRow(page, key)));
    fill(foot, next && button("Show more", () => load(next), { class: "small" }));
  }
  await load();
  const none =
    !list.children.length && hint("There are none. Keys from the server's environment are not listed.");
  return card("Keys in the store", none || list, foot);
}

function keyRow(page, { id, role, models, tenant, expires, note, created }) {
  const name = note || id;
  async function revoke() {
    const revoked = await ask({
      title: `Revoke “${name}”?`,
      content: [
        h("p", "It stops working within two seconds, also if it is the key that you are using."),
        role === "admin" &&
          hint("If no admin key is left, only “bayeskeep keys create” beside the store can make another."),
      ],
      confirm: "Revoke it",
      danger: true,
      run: () => perform({ method: "DELETE", path: `keys/${id}` }),
    });
    if (!revoked) return;
    toast(`Revoked “${name}”.`);
    await page.refresh();
  }
  const about = [
    models.includes("*") ? "every model" : models.join(", "),
    tenant && `tenant ${tenant}`,
    `made ${date(created)}`,
    expires && `${new Date(expires) < new Date() ? "expired" : "expires"} ${date(expires)}`,
  ];
  return h(
    "li",
    h(
      "div",
      h("div.chips", h("h3", h("bdi", name)), h("span.chip", sentence(role))),
      hint(about.filter(Boolean).join(" · ")),
    ),
    button("Revoke", revoke, { class: "small quiet risky", "aria-label": `Revoke ${name}` }),
  );
}
