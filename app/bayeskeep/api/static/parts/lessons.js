// Changing examples without undoing what somebody else has done to them.

import { modelPath, perform } from "../api.js";

/** The fields that name these examples. The server refuses if one is no longer as it was read. */
export const asSeen = ({ tenant }, examples) => ({
  tenant,
  ids: examples.map(({ id }) => id),
  revisions: examples.map(({ revision }) => revision),
});

/** Takes back what is left of a lesson, and puts back what it replaced. Gives how many examples that was. */
export async function undoLesson({ name, tenant }, revision) {
  const path = modelPath(name, "lessons", revision);
  return (await perform({ method: "DELETE", path, query: { tenant } })).unlearned;
}
