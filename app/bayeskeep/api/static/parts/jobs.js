// Jobs run on the server, so any page can find them again and follow them.

import { call, jobPath, may, perform } from "../api.js";
import { h } from "../dom.js";
import { date, sentence } from "../format.js";
import { button, hint, link } from "./widgets.js";

const POLL = 300; // milliseconds
const WORK = { add: "Adding a file to", retrain: "Training", rebuild: "Rebuilding", retune: "Tuning" };
const STATES = { queued: "Waiting", running: "Running", done: "Done", failed: "Failed" };

export const isActive = ({ state }) => state === "queued" || state === "running";
export const jobTitle = ({ mode, model, tenant }) =>
  `${WORK[mode]} ${model}${tenant ? `, for ${tenant}` : ""}`;

export const listJobs = async ({ signal }, model) =>
  (await call({ path: "jobs", query: { model, limit: 20 }, signal })).jobs;

/** If the reply is lost, the job may have started all the same, and starting another would do it twice. */
export async function startJob(model, request) {
  const earlier = await listJobs({}, model);
  if (earlier.some((job) => isActive(job) && job.mode === "retrain"))
    throw new Error(`The model ${model} is being trained already. Wait for that job, or cancel it.`);
  const before = new Set(earlier.map(({ job }) => job));
  return perform(request).catch(async (error) => {
    const jobs = error.code ? [] : await listJobs({}, model).catch(() => []);
    return jobs.find(({ job, mode }) => !before.has(job) && mode !== "retune") ?? Promise.reject(error);
  });
}

function jobButton(page, job, text, query) {
  const step = () => perform({ method: "DELETE", path: jobPath(job.job), query }).finally(page.refresh);
  return may("admin") && button(text, step, { class: "small", "aria-label": `${text}: ${jobTitle(job)}` });
}

export const cancelButton = (page, job) => jobButton(page, job, "Cancel");

/** A row follows its job until that ends. */
export function jobList(page, jobs) {
  function row(job) {
    const state = h(`span.chip.${job.state}`, job.code === "cancelled" ? "Cancelled" : STATES[job.state]);
    const element = h(
      "li",
      h("div", link(jobTitle(job), `#/jobs/${job.job}`), hint(date(job.created))),
      state,
      isActive(job) && cancelButton(page, job),
      job.state === "failed" && jobButton(page, job, "Dismiss", { dismiss: true }),
    );
    if (isActive(job)) follow(page, job, { ended: (last) => element.replaceWith(last ? row(last) : "") });
    return element;
  }
  return h("ul.entries", jobs.map(row));
}

/** `heard` gets each status, or nothing if a poll fails. `ended` gets the last, or nothing if the job is gone. */
async function follow({ signal }, { job: id }, { heard, ended }) {
  while (!signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, POLL));
    try {
      const job = await call({ path: jobPath(id), signal });
      if (!isActive(job)) return ended(job);
      heard?.(job);
    } catch (error) {
      if (error.status === 404) return ended();
      heard?.();
    }
  }
}

export function progress(page, job, ended) {
  const [bar, stage] = [h("progress", { "aria-label": jobTitle(job) }), h("p.hint", { role: "status" })];
  function heard(now) {
    const text = now
      ? `${sentence(now.stage ?? "starting")}… It goes on if you leave this page.`
      : "The server is not answering, so the job may have stopped. Still trying…";
    if (stage.textContent !== text) stage.textContent = text;
    bar.hidden = !now;
    if (now?.progress) bar.value = now.progress;
    else bar.removeAttribute("value");
  }
  heard(job);
  follow(page, job, { heard, ended });
  return h("div.stack", bar, stage);
}
