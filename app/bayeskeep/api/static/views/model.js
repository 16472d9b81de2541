// What a model's pages share: its name, its tenant, its figures and the tabs.

import { call, may, modelPath, pageOf, session } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, count, number } from "../format.js";
import { tenantChoice } from "../parts/tenants.js";
import { emptyState } from "../parts/widgets.js";
import { eraseView } from "./erase.js";
import { examplesView } from "./examples.js";
import { labelView } from "./label.js";
import { qualityView } from "./quality.js";
import { settingsView } from "./settings.js";
import { trainView } from "./train.js";
import { tryView } from "./try.js";
import { versionsView } from "./versions.js";

/** Each page's name in the address, its title, the key that it needs, and its view. */
const TABS = [
  ["try", "Try", "read", tryView],
  ["label", "Label", "teach", labelView],
  ["examples", "Examples", "teach", examplesView],
  ["quality", "Quality", "read", qualityView],
  ["train", "Train", "admin", trainView],
  ["versions", "Versions", "read", versionsView],
  ["erase", "Erase", "admin", eraseView],
  ["settings", "Settings", "admin", settingsView],
];

export async function modelView(page, name, chosen) {
  const [current, title, role, view] = TABS.find(([tab]) => tab === chosen) ?? TABS[0];
  const tenant = page.query.get("tenant") || session.caller.tenant || undefined;
  const [model, summary] = [{ tenant }, h("p.hint")];
  /** Views call this after every change, so that no count on the page is stale. */
  async function reload() {
    Object.assign(model, await call({ path: modelPath(name), query: { tenant }, signal: page.signal }));
    fill(summary, describe(model));
  }
  await reload();

  const link = ([tab, text]) =>
    h("a", { href: pageOf(model, tab), "aria-current": tab === current && "page" }, text);
  return [
    h(
      "div.heading",
      h("div", h("div.row", h("h1", name), tenantChoice(model, current)), summary),
      h("nav.tabs", { "aria-label": "Model" }, TABS.filter(([, , needed]) => may(needed)).map(link)),
    ),
    may(role)
      ? await view({ ...page, reload }, model)
      : emptyState(
          `${title} needs ${role === "admin" ? "an" : "a"} ${role} key, and yours is a ${session.caller.role} key.`,
        ),
  ];
}

const describe = (model) =>
  [
    INPUTS[model.input],
    model.multilabel ? count(model.classes.length, "tag") : count(model.classes.length, "class", "classes"),
    count(model.examples, "example"),
    model.own && `${number(model.own.examples)} of them the tenant's own`,
  ]
    .filter(Boolean)
    .join(" · ");
