// What to do about an error, in the terms of the console. It goes by the error's code and fields.

/** The control that stands for each option of a request. */
export const CONTROLS = {
  input: "Kind of input",
  label_column: "Label column",
  text_column: "Text column",
  id_column: "Id column",
  sheet: "Sheet",
  encoding: "Encoding",
  separator: "Separator",
  decimal: "Decimal mark",
  day_first: "Order of dates",
  header: "First row",
  quote: "Quotes",
  label_separator: "Between several tags",
  exact_labels: "Take labels exactly as written",
  skip_unlabelled: "Skip rows with no label",
  keep_lessons: "Keep what was taught",
};

const ENCODER = "Whoever runs the server can add it";
const BY_CODE = {
  encoder_damaged: ENCODER,
  encoder_missing: ENCODER,
  encoder_not_found: ENCODER,
  example_damaged: "Rebuilding, under Train, goes on without it",
  mbox: "Drop a mailbox under Train",
};

/** An error's answer, a failed job or a preview's problem, as a sentence with its remedy. */
export function explained({ error, message = error, code, fields }) {
  const options = Object.keys(fields?.options ?? {});
  const controls = options.filter((name) => name in CONTROLS).map((name) => `“${CONTROLS[name]}”`);
  const remedies = [
    BY_CODE[code],
    fields?.policy && "An admin key can change that under Settings",
    options.includes("ham") && "Drop the mailboxes as files, and give each its class",
    options.includes("column_type") && "A column's type is chosen under its name",
    controls.length > 0 && `See ${controls.join(" or ")}`,
  ];
  return `${[message.replace(/\.$/, ""), ...remedies].filter(Boolean).join(". ")}.`;
}
