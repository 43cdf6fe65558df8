// Calls to `fastanno review`, and the cards that it has sent. A photo's id is the number of its picture, as text.

import { mark } from "../shared/cards.js";

const CARDS_A_CALL = 48;

export const events = new EventTarget(); // "cards": some have changed; "reach": the server came or went; "reply"
export const waiting = new Set(); // `{name, since}` of the calls under way

/** Call a method of the server's session. Addresses are relative, so they carry the token. */
export async function call(name, parameters = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(parameters) };
  const wait = { name, since: performance.now() };
  waiting.add(wait);
  const response = await fetch(`api/${name}`, request).catch(() => null);
  waiting.delete(wait);
  events.dispatchEvent(new Event("reply"));
  const isReached = response !== null && response.status !== 403;
  events.dispatchEvent(new CustomEvent("reach", { detail: isReached }));
  if (!isReached) throw new Error("fastanno review is no longer running.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The cards of the current view. They start as ids, and are filled as they come into view. */
export class Deck {
  #cards = new Map();
  #asked = new Set();
  #edits = 0; // a reply that was under way during an edit is out of date
  #unsaved = 0;
  #suggest = false;

  /** From `{id, ...}`. With `suggest`, the server adds each card's suggestions. */
  deal(stubs, suggest = false) {
    [this.#cards, this.#asked, this.#suggest] = [new Map(), new Set(), suggest];
    for (const stub of stubs) this.#cards.set(stub.id, { ...stub });
    for (const card of this.#cards.values()) if (card.path) this.#asked.add(card); // it came whole
    return [...this.#cards.values()];
  }

  load(cards) {
    const lacking = cards.filter((card) => !this.#asked.has(card));
    for (const card of lacking) this.#asked.add(card);
    for (let at = 0; at < lacking.length; at += CARDS_A_CALL) this.#fetch(lacking.slice(at, at + CARDS_A_CALL));
  }

  /** Have the cards' keywords fetched again when they are next drawn. Their suggestions stay as they are. */
  expire() {
    this.#asked.clear();
    events.dispatchEvent(new Event("cards"));
  }

  async explain(card) {
    const words = (card.suggestions ?? []).map(({ word }) => word);
    card.evidence = await call("evidence", { photo: card.id, words }).catch(() => []);
    events.dispatchEvent(new Event("cards"));
  }

  /** Show decisions at once, while they are being saved. */
  preview(changes) {
    this.#edits++;
    this.#unsaved++;
    for (const { word, verdict, photos } of changes) {
      for (const card of photos.map((id) => this.#cards.get(id))) if (card?.path) mark(card, word, verdict);
    }
    events.dispatchEvent(new Event("cards"));
  }

  apply(changes, bulk) {
    return this.#save("decide", { changes, bulk }).finally(() => this.#unsaved--);
  }

  revert(receipt) {
    return this.#save("revert", { receipt });
  }

  #save(name, parameters) {
    return call(name, parameters).finally(() => (this.#edits++, this.#asked.clear()));
  }

  async #fetch(cards) {
    const edits = this.#edits;
    const suggest = this.#suggest && cards.some((card) => !card.suggestions);
    const found = await call("cards", { photos: cards.map((card) => card.id), suggest }).catch(() => []);
    found.forEach(({ suggestions, ...known }, at) => {
      const card = cards[at];
      if (!card.path || (edits === this.#edits && !this.#unsaved)) Object.assign(card, known);
      card.suggestions ??= suggestions;
    });
    if (found.length) events.dispatchEvent(new Event("cards"));
  }
}
