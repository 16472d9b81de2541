// What a model's pages share: its name, its figures and the tabs.

import { call, may, modelPath, pageOf } from "../api.js";
import { fill, h } from "../dom.js";
import { INPUTS, count } from "../format.js";
import { tenantChoice } from "../parts/tenants.js";
import { examplesView } from "./examples.js";
import { labelView } from "./label.js";
import { qualityView } from "./quality.js";
import { settingsView } from "./settings.js";
import { trainView } from "./train.js";
import { tryView } from "./try.js";
import { versionsView } from "./versions.js";

const WITH_TENANTS = ["try", "examples"]; // the other pages are about the shared model

export async function modelView(page, name, chosen) {
  const tabs = [
    ["try", may("teach") ? "Try and teach" : "Try", tryView],
    may("teach") && ["label", "Label", labelView],
    may("teach") && ["examples", "Examples", examplesView],
    ["quality", "Quality", qualityView],
    may("admin") && ["train", "Train", trainView],
    ["versions", "Versions", versionsView],
    may("admin") && ["settings", "Settings", settingsView],
  ].filter(Boolean);
  const [current, , view] = tabs.find(([tab]) => tab === chosen) ?? tabs[0];

  const [model, summary] = [{}, h("p.hint")];
  async function reload() {
    Object.assign(model, await call({ path: modelPath(name), signal: page.signal }));
    fill(summary, describe(model));
  }
  await reload();
  const takesTenants = WITH_TENANTS.includes(current) && !model.multilabel && !model.encoder;
  const tenant = (model.tenant = (takesTenants && page.query.get("tenant")) || undefined);

  const link = ([tab, text]) =>
    h(
      "a",
      {
        href: pageOf(name, tab, WITH_TENANTS.includes(tab) ? { tenant } : {}),
        "aria-current": tab === current && "page",
      },
      text,
    );
  return [
    h(
      "div.heading",
      h("div", h("h1", name), summary),
      h("nav.tabs", { "aria-label": "Model" }, tabs.map(link)),
    ),
    tenant && tenantChoice(model, current),
    await view({ ...page, reload }, model),
    !tenant && takesTenants && tenantChoice(model, current),
  ];
}

const describe = (model) =>
  [
    INPUTS[model.input],
    model.kind,
    model.multilabel ? count(model.classes.length, "tag") : count(model.classes.length, "class", "classes"),
    count(model.examples, "example"),
    model.live_version
      ? `version ${model.live_version} is live`
      : model.based_on_version && `built on version ${model.based_on_version}`,
  ]
    .filter(Boolean)
    .join(" · ");
