// Numbers, dates and the API's terms, for people.

export const number = (value) => value.toLocaleString("en");

export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

/** Rounding never makes a probability certain or impossible. */
export const probability = (share) => (share > 0.999 ? ">99.9%" : share < 0.001 ? "<0.1%" : percent(share));

export const signed = (value, digits) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;

export function bytes(size) {
  if (size < 1000) return "<1 kB";
  return size < 999_500 ? `${Math.round(size / 1e3)} kB` : `${number(Math.round(size / 1e5) / 10)} MB`;
}

export const date = (iso) => new Date(iso).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** A class, or a list of tags. */
export const labelText = (value) => (Array.isArray(value) ? value.join(", ") || "no tags" : String(value));

export function clip(text, length) {
  const characters = [...text.slice(0, 2 * length + 2)];
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : text;
}

/** The API's messages start in lower case. */
export const sentence = (text) =>
  text.replace(/^[a-z]+(?=:? |$)/, (word) => word[0].toUpperCase() + word.slice(1));

export function feature({ feature: name, column }, model) {
  // A pair of words has a space in it, which Chinese and Japanese do not write.
  const text = name.replace(
    /(?<=[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]) (?=[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])/gu,
    "",
  );
  const place = (title) =>
    model.input === "numbers" && /^\d+$/.test(title) ? valueName(model, Number(title)) : title;
  if (column == null || column === name) return place(text);
  return `${place(column)}: ${model.columns[column]?.edges ? range(text) : text}`;
}

/** The API counts a row's numbers from 0. */
export const valueName = (model, place) => model.headings?.inputs[place] ?? `Value ${place + 1}`;

/** The API names a bin as an interval, such as `[2007.5, inf)`. */
function range(bin) {
  const [, low, high] = /^\[(.+), (.+)\)$/.exec(bin) ?? [];
  const edge = (text) => (Number.isNaN(Number(text)) ? text : String(Number(Number(text).toPrecision(7))));
  if (!low) return bin;
  if (low === "-inf") return high === "inf" ? "any value" : `under ${edge(high)}`;
  return high === "inf" ? `${edge(low)} or more` : `between ${edge(low)} and ${edge(high)}`;
}

/** A text, a row or a list of numbers on one line. */
export function oneLine(input, model) {
  if (typeof input === "string") return input;
  const cells = Array.isArray(input)
    ? input.map((value, place) => [model.headings?.inputs[place], value ?? "–"])
    : Object.entries(input)
        .filter(([, value]) => value != null)
        .sort(([a], [b]) => (b === model.main_column) - (a === model.main_column));
  return cells.map(([name, value]) => (name ? `${name}: ${value}` : value)).join(" · ");
}

export const INPUTS = { text: "Text", mail: "Mail", table: "Table rows", numbers: "Numbers" };
