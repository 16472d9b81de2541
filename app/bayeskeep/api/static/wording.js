// The server's messages name flags and routes. Here they name the console's controls instead.

/** The control that stands for each flag of a file's reading. */
export const CONTROLS = {
  input: "Kind of input",
  label_column: "Label column",
  text_column: "Text column",
  id_column: "Id column",
  sheet: "Sheet",
  encoding: "Encoding",
  separator: "Separator",
  decimal: "Decimal mark",
  header: "First row",
  quote: "Quotes",
  label_separator: "Between several tags",
  skip_unlabelled: "Skip rows with no label",
};

const FLAG = `--(${Object.keys(CONTROLS).join("|").replaceAll("_", "-")})\\b`;
const control = (flag) => `“${CONTROLS[flag.replace("-", "_")]}”`;

const REWRITES = [
  [/with PATCH \/models\/\S+ \{.*?\}/, "under Settings"],
  [/with POST \/models\/\S+\/rename_class/, "under Settings"],
  [/\/similar finds those, and \/relabel moves them/, "find and relabel those under Examples"],
  [/, with `bayeskeep models delete .*?`/, ""],
  [/`bayeskeep rebuild \S+`/, "Rebuilding"],
  [/: teach it with `bayeskeep learn-mail`/, ": drop it under Train"],
  [/: send the raw message, not JSON.*/, ": drop an .eml file, as a mail program saves it"],
  [/, or name the new class in `classes`/, ""],
  [/, with --keep-examples/, ""],
  [/Train it with --keep-lessons-after/, "Train it afresh with its lessons kept"],
  [/: use keep_lessons_after.*/, ": go on without keeping the lessons"],
  [/set forget_after_days to null/, "switch forgetting off under Settings"],
  [/: keep_examples must be true.*/, ": keep them, or switch forgetting off"],
  [/\bham_below\b/g, "the ham threshold"],
  [/\bspam_above\b/g, "the spam threshold"],
  [/\bmax_ham_flagged\b/g, "the share that may be flagged"],
  [/; its columns are .*: choose with (--\w+-column)/, ": choose the $1"],
  [/`bayeskeep encoders add`/, "the command line"],
  [/`--encoder none`/, "a rebuild without it"],
  [/train without a test size/, "hold out no rows"],
  [/: [^:]*--ham .*/, ": drop the mailboxes as files, and give each its class"],
  [/list (?:it|the column) in --ignore-columns/, "leave the column out"],
  [/list the column in --category-columns/, "read the column as a category"],
  [/give --decimal \. or --decimal ,/, "choose the --decimal"],
  [/give --skip-unlabelled/, "tick --skip-unlabelled"],
  [/(?:use )?--input (table|numbers|text|mail)/g, (_, kind) => `set --input to ${kind}`],
  [/or --encoding (\S+) if/, "or set --encoding to $1 if"],
  [/--quote single/, "--quote to single"],
  [/such as --encoding (\S+)/, "such as $1, under --encoding"],
  [/\((?=--[a-z])/g, "(set "],
  [new RegExp(`(?<=^| )${FLAG}`, "g"), (_, flag) => control(flag)],
  // Advice that has no control here is left out.
  [/[:;,] [^:;,"'“]*(?:(?<= )--[a-z]|`bayeskeep |\b(?:GET|POST|PUT|PATCH|DELETE) \/)[^;]*/g, ""],
];

export const reworded = (message) => REWRITES.reduce((text, [from, to]) => text.replace(from, to), message);
