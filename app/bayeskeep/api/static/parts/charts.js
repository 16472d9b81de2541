// Accuracy over time, and the confusion matrix.

import { h, svg } from "../dom.js";
import { count, labelText, number, percent } from "../format.js";
import { browser, hint, label, scroller, table } from "./widgets.js";

const LARGEST_TABLE = 10; // classes; more are drawn as a map
const MIX_UPS = 8; // shown at first

/** The lines stretch to the page's width, so the labels are HTML around them. */
export function accuracyChart(history) {
  let [seen, right] = [0, 0];
  const points = history.map((stretch) => {
    [seen, right] = [seen + stretch.scored, right + stretch.right];
    return { seen, own: stretch.right / stretch.scored, running: right / seen };
  });
  // A stretch that has barely begun would swing to 0% or 100%.
  if (history.at(-1).scored < history[0].scored / 2) points.at(-1).own = points.at(-2).own;
  const lowest = Math.min(...points.flatMap(({ own, running }) => [own, running]));
  const floor = Math.min(80, 20 * Math.floor(lowest * 5));
  const y = (share) => (100 * (100 - 100 * share)) / (100 - floor);
  const line = (name) => {
    const path = [{ ...points[0], seen: 0 }, ...points].map(
      (point) => `${(100 * point.seen) / seen},${y(point[name])}`,
    );
    return svg(`polyline.${name}`, { points: path.join(" ") });
  };
  const about = `Accuracy went from ${percent(points[0].running)} to ${percent(points.at(-1).running)} over ${count(seen, "example")}.`;
  return h(
    "figure.chart",
    h(
      "div.y",
      [100, (100 + floor) / 2, floor].map((tick) => h("span", `${tick}%`)),
    ),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": about },
      svg("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }),
      line("own"),
      line("running"),
    ),
    h("div.x", h("span", "0"), h("span", `${count(seen, "example")} taught`)),
    h(
      "figcaption",
      h("span.running", "All so far"),
      h("span.own", `Each stretch of ${number(history[0].scored)}`),
    ),
  );
}

/** `classes` come from `perClass`, and `cells` are the API's `confusion`. */
export function confusionMatrix(classes, cells, examplesOf) {
  const place = new Map(classes.map((each, index) => [each.label, index]));
  const shaded = cells.map((cell) => ({
    ...cell,
    row: place.get(cell.label),
    column: place.get(cell.predicted),
    kind: cell.label === cell.predicted ? "right" : "wrong",
    href: examplesOf?.(cell),
    share: cell.count / classes[place.get(cell.label)].support,
  }));
  return classes.length <= LARGEST_TABLE ? matrixTable(classes, shaded) : matrixMap(classes, shaded);
}

const counted = ({ href, count: times, label: truth, predicted }) =>
  href
    ? h(
        "a",
        { href, "aria-label": `${number(times)}: examples of ${truth} taken for ${predicted}` },
        number(times),
      )
    : number(times);

function matrixTable(classes, cells) {
  const entry = (row, column) => {
    const cell = cells.find((each) => each.row === row && each.column === column);
    return cell ? h(`td.${cell.kind}`, { "--share": cell.share }, counted(cell)) : h("td.none", "0");
  };
  const heading = (scope) => (each) => h("th", { scope, title: String(each.label) }, label(each.label));
  return [
    hint("A row for each true class, a column for each prediction. The outlined diagonal is right."),
    scroller(
      "Confusion matrix",
      h(
        classes.length > 3 ? "table.matrix.crowded" : "table.matrix",
        h("thead", h("tr", h("td"), classes.map(heading("col")))),
        h(
          "tbody",
          classes.map((each, row) =>
            h(
              "tr",
              heading("row")(each),
              classes.map((_, column) => entry(row, column)),
            ),
          ),
        ),
      ),
    ),
  ];
}

function matrixMap(classes, cells) {
  const size = classes.length;
  const square = (cell) =>
    svg(
      `rect.${cell.kind}`,
      {
        x: cell.column,
        y: cell.row,
        width: 1,
        height: 1,
        "fill-opacity": 0.25 + 0.75 * Math.sqrt(cell.share),
      },
      svg("title", `${cell.label}, taken for ${cell.predicted}: ${number(cell.count)}`),
    );
  const about = `Confusion matrix of ${size} classes. Its mistakes are listed below.`;
  return [
    hint(
      "A row for each true class, a column for each prediction. The diagonal is right, and every mistake is listed below.",
    ),
    svg("svg.map", { viewBox: `0 0 ${size} ${size}`, role: "img", "aria-label": about }, cells.map(square)),
    mistakeList(cells),
  ];
}

/** The commonest first. */
export function mistakeList(cells) {
  const wrong = cells.filter((cell) => labelText(cell.label) !== labelText(cell.predicted));
  const row = (cell) => [label(cell.label), label(cell.predicted), counted(cell)];
  return (
    wrong.length > 0 &&
    browser(
      wrong.sort((a, b) => b.count - a.count),
      {
        size: MIX_UPS,
        nameOf: (cell) => `${cell.label}\n${cell.predicted}`,
        search: "Find the mistakes of a class",
        draw: (shown) => table("Mistakes", ["True class", "Taken for", "Times"], shown.map(row), "mistakes"),
      },
    )
  );
}
