// A model file that was downloaded from this server or another.

import { modelPath, pageOf, perform } from "../api.js";
import { ask } from "./dialog.js";
import { nameField } from "./naming.js";
import { hint, toast } from "./widgets.js";

export const isModelFile = (file) => file.name.endsWith(".safetensors");

/** The file becomes a version. It goes live only if it is the model's first. */
export async function importVersion(name, file) {
  const query = { activate: false, note: `From ${file.name}` };
  const { version } = await perform({ method: "PUT", path: modelPath(name, "file"), file, query });
  toast(`${file.name} is version ${version} of ${name}.`);
}

export async function importModel(file) {
  const name = nameField(file);
  const content = [
    name.element,
    hint("If a model has this name already, the file becomes a version of it that is not yet live."),
  ];
  const run = () => importVersion(name.input.value, file);
  if (await ask({ title: "Bring in a model file", content, confirm: "Bring it in", run }))
    location.hash = pageOf({ name: name.input.value }, "versions");
}
