// Whether a version that goes live takes the live model's lessons with it.

import { count } from "../format.js";
import { checkbox } from "./widgets.js";

/** Of a model that keeps no examples, only the lessons with ids can be carried. The console's all have one. */
export const carried = (model) => (model.keep_examples ? { keep_lessons: true } : { keep_lessons_after: 0 });

/** `fields()` gives the choice as the API takes it. A model with no lessons needs no choice. */
export function lessonsChoice(model, checked) {
  const help = `${count(model.lessons, "lesson")} so far: corrections, labels and added files.`;
  const but = model.keep_examples ? "" : " Those that a program sent without an id stay behind.";
  const { box, element } = checkbox("Keep the lessons", { checked }, help + but);
  return { element: model.lessons > 0 && element, fields: () => (box.checked ? carried(model) : {}) };
}
