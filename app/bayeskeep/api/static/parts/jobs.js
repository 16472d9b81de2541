// Jobs run on the server, so any page can find them again and follow them.

import { call, perform } from "../api.js";
import { h } from "../dom.js";
import { date, sentence } from "../format.js";
import { hint, link } from "./widgets.js";

const POLL = 300; // milliseconds
const WORK = { add: "Adding a file to", retrain: "Training", rebuild: "Rebuilding" };
const STATES = { queued: "Waiting", running: "Running", done: "Done", failed: "Failed" };

export const isActive = ({ state }) => state === "queued" || state === "running";
export const jobTitle = ({ mode, model }) => `${WORK[mode]} ${model}`;

export const listJobs = async ({ signal }, model) =>
  (await call({ path: "jobs", query: { model, limit: 20 }, signal })).jobs;

/** If the reply is lost, the job may have started all the same, and starting another would do it twice. */
export async function startJob(model, request) {
  const before = new Set((await listJobs({}, model)).map(({ job }) => job));
  return perform(request).catch(async (error) => {
    const jobs = error.code ? [] : await listJobs({}, model).catch(() => []);
    return jobs.find(({ job }) => !before.has(job)) ?? Promise.reject(error);
  });
}

export const jobList = (jobs) =>
  h(
    "ul.entries",
    jobs.map((job) =>
      h(
        "li",
        h("div", link(jobTitle(job), `#/jobs/${job.job}`), job.created && hint(date(job.created))),
        h(`span.chip.${job.state}`, STATES[job.state]),
      ),
    ),
  );

/** A progress bar. `ended` gets the job's last status. A poll that fails is made again. */
export function progress({ signal }, job, ended) {
  const [bar, stage] = [h("progress", { "aria-label": jobTitle(job) }), h("p.hint", { role: "status" })];
  const say = (text) => stage.textContent === text || (stage.textContent = text);

  async function poll() {
    try {
      job = await call({ path: `jobs/${job.job}`, signal });
      say(`${sentence(`${job.stage ?? "starting"} …`)} It goes on if you leave this page.`);
    } catch (error) {
      if (error.status === 404) job = { ...job, state: "failed", error: error.message };
      else say("The server is not answering. Still trying…");
    }
    if (signal.aborted) return;
    if (!isActive(job)) return ended(job);
    if (job.progress) bar.value = job.progress;
    else bar.removeAttribute("value");
    setTimeout(poll, POLL);
  }
  poll();
  return h("div.stack", bar, stage);
}
