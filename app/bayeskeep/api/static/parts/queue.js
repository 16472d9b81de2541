// The inputs that one person is to label, and the steps that they can take back.
//
// The server hands each tab other inputs, and refuses a step on one that somebody else has changed.

import { call, modelPath, perform } from "../api.js";
import { randomName, recall, remember } from "../memory.js";
import { asSeen, undoLesson } from "./lessons.js";

const ROUND = 10; // inputs that are labelled before the rest are ranked again
const RENEWED = 120_000; // milliseconds after which they are claimed again, well before a claim lapses
const UNDONE = 20; // steps that can be taken back
const MOST = 1000; // inputs in one claim

export class Queue {
  inputs = [];
  skipped = new Set();
  #claimed = 0;

  constructor({ signal }, model) {
    [this.model, this.signal] = [model, signal];
    this.memory = `labels ${model.name} ${model.tenant ?? ""}`;
    /** What this tab has labelled or discarded, the last at the end. */
    this.steps = recall(this.memory, []);
    this.holder = recall("holder", randomName());
    remember("holder", this.holder);
  }

  #claim(limit, { ids, ...more }) {
    const json = { holder: this.holder, limit, ids, tenant: this.model.tenant };
    return call({ path: modelPath(this.model.name, "claim"), json, ...more });
  }

  /** Of the last few inputs it takes half, which leaves some for whoever else is labelling. */
  async fill() {
    if (this.inputs.length && Date.now() < this.#claimed + RENEWED) return;
    const share = Math.min(ROUND, Math.ceil((this.model.waiting_examples - this.skipped.size) / 2));
    const limit = Math.min(Math.max(share, 1) + this.skipped.size, MOST);
    const { examples } = await this.#claim(limit, { signal: this.signal });
    this.inputs = examples.filter(({ id }) => !this.skipped.has(id));
    this.#claimed = Date.now();
  }

  /** If this is lost, the claim lapses by itself. */
  giveBack() {
    if (this.#claimed) this.#claim(0, { keepalive: true }).catch(() => {});
  }

  skip() {
    this.skipped.add(this.inputs.shift().id);
  }

  async label(label) {
    const [example] = this.inputs;
    const json = { ...asSeen(this.model, [example]), label };
    const { revision } = await this.#change({ path: modelPath(this.model.name, "relabel"), json });
    this.#keep([...this.steps, { id: example.id, revision: example.revision, label, lesson: revision }]);
  }

  async discard() {
    const [example] = this.inputs;
    await this.#change({
      path: "unlearn",
      json: { model: this.model.name, ...asSeen(this.model, [example]) },
    });
    this.#keep([...this.steps, { id: example.id, input: example.input, label: null }]);
  }

  /** Whether the last step could be taken back. Its input is then the next one. */
  async undo() {
    const step = this.steps.at(-1);
    const example = await (step.label === null ? this.#putBack(step) : this.#unlabel(step));
    this.#keep(this.steps.slice(0, -1));
    if (!example) return false;
    this.inputs = [example, ...this.inputs.filter(({ id }) => id !== example.id)];
    const ids = this.inputs.slice(0, MOST).map(({ id }) => id);
    await this.#claim(ids.length, { ids, signal: this.signal });
    this.#claimed = Date.now();
    return true;
  }

  async #change(request) {
    try {
      const answer = await perform({ ...request, once: true });
      this.inputs.shift();
      return answer;
    } catch (error) {
      if (error.code === "example_changed") this.inputs = [];
      throw error;
    }
  }

  async #unlabel({ id, revision, lesson }) {
    const { name, tenant } = this.model;
    const found = await call({ path: modelPath(name, "example"), query: { id, tenant } }).catch((error) => {
      if (error.code !== "id_not_found") throw error;
    });
    return found && (await undoLesson(this.model, lesson)) > 0 && { id, revision, input: found.input };
  }

  async #putBack({ id, input }) {
    const json = { tenant: this.model.tenant, inputs: [input], ids: [id] };
    const answer = await perform({ path: modelPath(this.model.name, "examples"), json, once: true });
    return !answer.erased_ids && !answer.unchanged && { id, input, revision: answer.revision };
  }

  /** Only this page has a discarded input, so that step does not outlast it. */
  #keep(steps) {
    this.steps = steps.slice(-UNDONE);
    remember(
      this.memory,
      this.steps.filter(({ label }) => label !== null),
    );
  }
}
