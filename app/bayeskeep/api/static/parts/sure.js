// How much the model can answer at each accuracy, and setting the accuracy that it aims for.

import { may, modelPath, perform } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { percent } from "../format.js";
import { card, facts, field, form, hint, toast } from "./widgets.js";

export function sureCard(page, model) {
  const { target, share, accuracy, unfamiliar, curve } = model.quality.sure;
  const outlook = h("p.hint", { role: "status" });
  const box = h("input", {
    type: "number",
    name: "target",
    required: true,
    min: 50,
    max: 99.9,
    step: 0.1,
    oninput: foresee,
  });
  const write = (wanted) => (box.value = Number((100 * wanted).toFixed(1)));
  const asked = () => Number((box.valueAsNumber / 100).toFixed(3));
  const sets = may("admin") && !model.tenant;
  const chart = curve.length > 0 && sureChart(curve, sets && ((point) => foresee(write(point.target))));

  /** The curve has some targets only, so this goes by the next one up. */
  function foresee() {
    const point = curve.find((each) => each.target >= asked() - 1e-9);
    if (chart) chart.mark(point ?? curve.at(-1));
    if (!curve.length)
      return fill(outlook, "It is sure of nothing until enough examples have shown how good it is.");
    fill(
      outlook,
      point
        ? `At a target of ${percent(point.target)}, it would be sure of about ${percent(point.share)} of its answers.`
        : `The highest target that it can meet is ${percent(curve.at(-1).target)}.`,
    );
  }
  async function save() {
    await perform({ method: "PATCH", path: modelPath(model.name), json: { target_accuracy: asked() } });
    toast("Saved.");
    await page.refresh();
  }
  write(target);
  foresee();
  return card(
    "When it is sure",
    facts([
      ["Target", percent(target)],
      ["Sure of", percent(share)],
      accuracy !== null && ["Right when sure", percent(accuracy)],
      unfamiliar !== null && ["Unfamiliar inputs", percent(unfamiliar)],
    ]),
    chart && [hint("The fewer inputs it answers, the more of those it gets right."), chart.element],
    outlook,
    sets &&
      form(save, h("div.row.bottom", field("Target accuracy, in %", box), h("button", "Set the target"))),
  );
}

/** Accuracy against the share that is answered. A click gives `choose` the nearest point. */
function sureChart(curve, choose) {
  const lowest = Math.min(...curve.map(({ accuracy }) => accuracy));
  const floor = Math.min(90, 10 * Math.floor(lowest * 10));
  const place = ({ share, accuracy }) => [100 * share, (100 * (100 - 100 * accuracy)) / (100 - floor)];
  const [dot, guides] = [svg("path.dot"), svg("path.own")];
  function onclick({ clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    const distance = ({ share }) => Math.abs(share - (clientX - left) / width);
    choose(curve.reduce((best, each) => (distance(each) <= distance(best) ? each : best)));
  }
  const [most, least] = [curve[0], curve.at(-1)].map(
    (each) => `${percent(each.share)} at an accuracy of ${percent(each.accuracy)}`,
  );
  const element = h(
    "figure.chart",
    h(
      "div.y",
      [100, (100 + floor) / 2, floor].map((tick) => h("span", `${tick}%`)),
    ),
    svg(
      choose ? "svg.choosing" : "svg",
      {
        viewBox: "0 0 100 100",
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": `It can answer ${most}, or ${least}.`,
        onclick: choose && onclick,
      },
      svg("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }),
      svg("polyline.running", { points: curve.map(place).join(" ") }),
      guides,
      dot,
    ),
    h("div.x", h("span", "0%"), h("span", "Share answered"), h("span", "100%")),
  );
  function mark(point) {
    const [x, y] = point ? place(point) : [];
    dot.setAttribute("d", point ? `M${x} ${y}h0` : "");
    guides.setAttribute("d", point ? `M0 ${y}H${x}V100` : "");
  }
  return { element, mark };
}
