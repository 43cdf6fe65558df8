// The decisions made on a written page. The browser keeps them until they are downloaded.

import { ACCEPTED, CLEARED, OPEN, OWN, REJECTED, mark, stateOf } from "../shared/cards.js";
import { Memory } from "../shared/dom.js";

/** The value under a key, which `create()` gives the first time. */
const entryOf = (map, key, create) => map.get(key) ?? map.set(key, create()).get(key);

export class PageLedger {
  isSaved = true;
  #cards;
  #digest;
  #written = new Map(); // by path, each changed card as the page was written
  #decisions = new Map(); // by path and word: {verdict, time, bulk, sent}
  #pictures = new Map(); // by path, the digest of the picture that was decided on
  #memory = new Memory("localStorage", `decisions ${location.pathname}`);

  constructor(cards, digest) {
    [this.#cards, this.#digest] = [cards, digest];
    this.byPath = new Map(cards.map((card) => [card.path, card]));
    this.load();
  }

  /** How many decisions there are of each verdict, and how many no download holds yet. */
  get counts() {
    const counts = { [ACCEPTED]: 0, [REJECTED]: 0, [CLEARED]: 0, unsent: 0 };
    for (const [, , { verdict, sent }] of this.#all()) {
      counts[verdict]++;
      if (sent !== verdict) counts.unsent++;
    }
    return counts;
  }

  /** The receipt is the changes that would restore what was there. */
  apply(changes, bulk) {
    const [time, before] = [Date.now(), new Map()];
    for (const { word, verdict, photos, wasBulk = bulk } of changes) {
      for (const id of photos) {
        const card = this.#cards[id];
        if (bulk && verdict === ACCEPTED && stateOf(card, word) !== OPEN) continue; // never overrule a person unseen
        const old = { word, verdict: this.#verdictOn(card, word), wasBulk: this.#decisions.get(card.path)?.get(word)?.bulk ?? false };
        entryOf(before, `${old.verdict} ${old.wasBulk} ${word}`, () => ({ ...old, photos: [] })).photos.push(id);
        if (this.#pictures.get(card.path) !== card.picture) this.#decisions.delete(card.path); // another picture's
        this.#pictures.set(card.path, card.picture);
        this.#set(card.path, word, { verdict, time, bulk: wasBulk, sent: this.#decisions.get(card.path)?.get(word)?.sent });
      }
    }
    this.#save();
    return [...before.values()];
  }

  revert(receipt) {
    return this.apply(receipt, false);
  }

  /** A label file with one row for each photo and moment. Lone surrogates come out as \udcXX escapes. */
  download() {
    const rows = new Map();
    for (const [path, word, decision] of this.#all()) {
      const { verdict, time, bulk } = decision;
      const about = { decided: new Date(time).toISOString(), picture: this.#pictures.get(path) ?? undefined };
      const row = () => ({ path, accepted: [], rejected: [], cleared: [], ...about, ...(bulk && { basis: "bulk" }) });
      entryOf(rows, `${time} ${bulk} ${path}`, row)[verdict].push(word);
      decision.sent = verdict;
    }
    this.#save();
    return new Blob([...rows.values()].map((row) => `${JSON.stringify(row)}\n`), { type: "application/jsonl" });
  }

  /** A page written over this one inherits the decisions that were never downloaded. */
  load() {
    for (const [path, card] of this.#written) Object.assign(this.byPath.get(path), card);
    this.#decisions.clear();
    const { digest, pictures, groups } = this.#memory.read() ?? { pictures: [], groups: [] };
    this.#pictures = new Map(pictures);
    for (const [word, decision, photos] of groups) {
      if (digest !== this.#digest && decision.sent === decision.verdict) continue;
      for (const photo of photos) this.#set(pictures[photo][0], word, { ...decision });
    }
  }

  *#all() {
    for (const [path, words] of this.#decisions) for (const [word, decision] of words) yield [path, word, decision];
  }

  #verdictOn(card, word) {
    const state = stateOf(card, word);
    return state === ACCEPTED || state === REJECTED ? state : CLEARED;
  }

  /** Going back to what the page said is no decision, unless a download has said otherwise. */
  #set(path, word, decision) {
    const words = entryOf(this.#decisions, path, () => new Map()).set(word, decision);
    const card = this.byPath.get(path);
    if (card?.picture !== this.#pictures.get(path)) return;
    const written = entryOf(this.#written, path, () => ({ ...card }));
    mark(card, word, decision.verdict, stateOf(written, word) === OWN);
    if (!decision.sent && decision.verdict === this.#verdictOn(written, word)) words.delete(word);
  }

  /** Grouped, since storage is small and one click may decide thousands of words. */
  #save() {
    const [paths, groups] = [new Map(), new Map()];
    for (const [path, word, decision] of this.#all()) {
      const key = `${decision.verdict} ${decision.time} ${decision.bulk} ${decision.sent} ${word}`;
      entryOf(groups, key, () => [word, decision, []])[2].push(entryOf(paths, path, () => paths.size));
    }
    const pictures = [...paths.keys()].map((path) => [path, this.#pictures.get(path)]);
    this.isSaved = this.#memory.write({ digest: this.#digest, pictures, groups: [...groups.values()] });
  }
}
