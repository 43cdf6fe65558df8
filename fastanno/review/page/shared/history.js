// Deciding, undoing and redoing. Each step remembers its place, so that undoing it is seen.

import { ACCEPTED, CLEARED, REJECTED } from "./cards.js";
import { counted, quoted, toast } from "./dom.js";

const MOST_STEPS = 200;
const VERBS = { [ACCEPTED]: "accepted", [REJECTED]: "rejected", [CLEARED]: "cleared" };

/** Such as: accepted “sky” for 3 photos. */
export function described(changes) {
  const photos = new Set(changes.flatMap((change) => change.photos)).size;
  const words = changes.length === 1 ? quoted(changes[0].word) : counted(changes.length, "word");
  return `${VERBS[changes[0].verdict]} ${words} for ${counted(photos, "photo")}`;
}

export class Steps extends EventTarget {
  #ledger;
  #memory;
  #places;
  #queue = Promise.resolve();

  /**
   * `ledger.apply(changes, bulk)` saves `[{word, verdict, photos}]`, and resolves to a receipt.
   * `ledger.revert(receipt)` takes that back, and resolves to a receipt for doing so.
   * `places` has `here()` and `go(place)`.
   */
  constructor(ledger, memory, places) {
    super();
    [this.#ledger, this.#memory, this.#places] = [ledger, memory, places];
    Object.assign(this, memory.read() ?? { done: [], undone: [] });
  }

  /** `bulk`: the person has not looked at each of these photos. Resolves to whether they were saved. */
  decide(changes, bulk = false) {
    changes = changes.filter((change) => change.photos.length);
    if (!changes.length) return this.#queue.then(() => true);
    this.#ledger.preview?.(changes);
    return this.record(described(changes), () => this.#ledger.apply(changes, bulk));
  }

  /** Take any step whose `work` resolves to a receipt. */
  record(label, work) {
    const place = this.#places.here();
    return this.#inTurn(async () => {
      this.done = [...this.done.slice(1 - MOST_STEPS), { label, place, receipt: await work() }];
      this.undone = [];
    });
  }

  undo() {
    return this.#move("done", "undone", "Undone");
  }

  redo() {
    return this.#move("undone", "done", "Redone");
  }

  #move(from, to, verb) {
    return this.#inTurn(async () => {
      const step = this[from].at(-1);
      if (!step) return toast(`Nothing to ${from === "done" ? "undo" : "redo"}.`);
      this[to].push({ ...step, receipt: await this.#ledger.revert(step.receipt) });
      this[from].pop();
      await this.#places.go(step.place);
      toast(`${verb}: ${step.label}.`);
    });
  }

  /** One at a time, in the order of asking, however quickly the person works. */
  #inTurn(work) {
    const failed = (error) => (toast(`Not saved: ${error.message}`, true), false);
    this.#queue = this.#queue.then(work).then(() => true, failed).then((isSaved) => {
      if (!this.#memory.write({ done: this.done, undone: this.undone })) this.#memory.write(null);
      this.dispatchEvent(new Event("change"));
      return isSaved;
    });
    return this.#queue;
  }
}
