// A request as a curl command and as Python. The key is always read from the environment.

import { address, contentType, methodOf } from "./api.js";

// JSON leaves these as they are, but a terminal or an editor would act on them.
const UNSEEN = /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;
const LONGEST_ARGUMENT = 8000; // characters; Linux refuses an argument over 128 KiB
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const json = (value) => JSON.stringify(value).replace(UNSEEN, escaped);
const shell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curl(request, keyed) {
  const [method, type] = [methodOf(request), contentType(request)];
  const implied = method === (type ? "POST" : "GET");
  const body = request.json && json(request.json);
  const long = body?.length > LONGEST_ARGUMENT;
  const command = [
    `curl ${implied ? "" : `-X ${method} `}${shell(address(request))}`,
    keyed && '-H "Authorization: Bearer $BAYESKEEP_KEY"',
    type && `-H 'Content-Type: ${type}'`,
    body && (long ? "--data-binary @-" : `-d ${shell(body)}`),
    request.file && `--data-binary ${shell(`@./${request.file.name}`)}`,
    request.saveAs && `-o ${shell(request.saveAs)}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
  return long ? `${command} <<'JSON'\n${body}\nJSON` : command;
}

export function python(request, keyed) {
  const { file, saveAs } = request;
  const method = methodOf(request);
  const headers = [
    keyed && `"Authorization": "Bearer " + os.environ["BAYESKEEP_KEY"]`,
    file && `"Content-Type": "${contentType(request)}"`,
  ].filter(Boolean);
  const standard = [keyed && "import os", (file || saveAs) && "from pathlib import Path"].filter(Boolean);
  const result = saveAs ? `Path(${json(saveAs)}).write_bytes(response.content)` : "print(response.json())";
  return [
    ...standard,
    "import httpx\n",
    `response = httpx.${method.toLowerCase()}(`,
    `    ${json(address(request))},`,
    headers.length && `    headers={${headers.join(", ")}},`,
    request.json && `    json=${literal(request.json)},`,
    file && `    content=Path(${json(file.name)}).read_bytes(),\n    timeout=None,`,
    ").raise_for_status()",
    method !== "DELETE" && result,
  ]
    .filter(Boolean)
    .join("\n");
}

function literal(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object") return json(value);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([name, field]) => `${json(name)}: ${literal(field)}`).join(", ")}}`;
}
