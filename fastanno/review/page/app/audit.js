// Audit: the keywords that are most probably wrong or missing, and copies that disagree.

import { Board } from "../shared/board.js";
import { emptyView, fill, make, number } from "../shared/dom.js";
import { call } from "./server.js";

const KINDS = {
  wrong: ["Probably wrong", "These photos have the word, and do not look like it. ✓ keeps it, ✕ removes it."],
  missing: ["Probably missing", "These tagged photos lack the word, and look like it. ✓ adds it, ✕ rules it out."],
  conflict: ["Copies that disagree", "A copy or near-copy of each of these has other keywords. ✓ gives it the word, ✕ rules it out."],
};

export class Audit {
  #app;
  #kind = null; // until the findings are there
  #found = null; // kept until the model changes, so that a decided photo stays in its place
  #kinds = make("div", { className: "segments" });
  #hint = make("span", { className: "faint" });
  #nothing = make("div");

  constructor(app) {
    this.#app = app;
    this.board = new Board(app, { shownOn: (card) => card.suggestions });
    this.element = make("div", {}, make("div", { className: "filters" }, this.#kinds, this.#hint), this.board.element, this.#nothing);
  }

  get place() {
    return { ...this.board.place, kind: this.#kind };
  }

  async open(place, isWanted) {
    const { state } = this.#app.status;
    if (this.#found?.state !== state) {
      this.board.show([]);
      fill(this.#nothing, emptyView("Auditing…", "Each tagged photo is judged by what the others teach. You can use the other views meanwhile."));
      this.#found = { state, ...(await call("audit").catch((error) => ({ error }))) };
    }
    if (!isWanted()) return;
    const { error, ...found } = this.#found;
    const kind = (this.#kind = place.kind ?? Object.keys(KINDS).find((name) => found[name]?.length) ?? "wrong");
    const segment = ([name, [label]]) =>
      make("button", { ariaPressed: String(name === kind), onclick: () => this.#app.go("audit", { kind: name }) }, label, make("span", { className: "count" }, number(found[name]?.length ?? 0)));
    fill(this.#kinds, Object.entries(KINDS).map(segment));
    this.#hint.textContent = KINDS[kind][1];
    this.board.show(this.#app.deck.deal(found[kind] ?? []), place);
    this.#hint.hidden = !this.board.cards.length;
    fill(this.#nothing, !this.board.cards.length && emptyView("Nothing to look at here", error?.message ?? "The audit has found none of this kind."));
    if (error) this.#found = null;
    this.board.focus();
  }

  onStatus(before) {
    if (this.#app.status.state !== before.state && !this.board.cards.length) this.#app.go("audit", this.place);
  }
}
