// The selected photos of a board, and the bar that tags them together.

import { ACCEPTED, REJECTED } from "./cards.js";
import { ask, button, counted, make, quoted, toast } from "./dom.js";
import { described } from "./history.js";
import { wordBox } from "./wordbox.js";

const MOST_UNASKED = 100; // more photos than this are not on one screen, and count as not looked at

export class Chosen {
  ids = new Set();
  #board;
  #host;
  #anchor = 0;
  #count = make("b");
  #verdict = make("select", { ariaLabel: "Add or remove" }, new Option("Add", ACCEPTED), new Option("Remove", REJECTED));

  constructor(board, host) {
    [this.#board, this.#host] = [board, host];
    this.box = wordBox("A word for these", host.words, (word) => this.#tag(word));
    const buttons = [button("Select all", () => this.all()), button("Done", () => this.none())];
    this.element = make("div", { className: "selection sticky below", hidden: true }, this.#count, this.#verdict, this.box, buttons);
  }

  /** With `isRange`, select all from the photo last toggled. */
  toggle(index, isRange) {
    const { cards } = this.#board;
    const [from, to] = [Math.min(index, this.#anchor), Math.max(index, this.#anchor)];
    if (isRange && this.ids.size) cards.slice(from, to + 1).forEach((card) => this.ids.add(card.id));
    else if (!this.ids.delete(cards[index].id)) this.ids.add(cards[index].id);
    this.#anchor = index;
    this.#changed();
  }

  all() {
    this.ids = new Set(this.#board.cards.map((card) => card.id));
    this.#changed();
  }

  none() {
    if (this.element.contains(document.activeElement)) this.#board.focus();
    this.ids.clear();
    this.#verdict.value = ACCEPTED;
    this.#changed();
  }

  #changed() {
    this.element.hidden = !this.ids.size;
    this.#count.textContent = `${counted(this.ids.size, "photo")} selected`;
    this.#board.element.classList.toggle("selecting", this.ids.size > 0);
    this.#board.redraw();
  }

  async #tag(word) {
    const changes = [{ word, verdict: this.#verdict.value, photos: [...this.ids] }];
    const isBulk = this.ids.size > MOST_UNASKED;
    const [verb, to] = this.#verdict.value === ACCEPTED ? ["Add", "to"] : ["Remove", "from"];
    const question = `${verb} ${quoted(word)} ${to} ${counted(this.ids.size, "photo")}?`;
    const spared = verb === "Add" ? ", but none for which you have rejected the word" : "";
    const scope = `This includes those that are scrolled out of view${spared}. You can undo it.`;
    if (isBulk && !(await ask(question, scope, verb))) return;
    if (await this.#host.steps.decide(changes, isBulk)) toast(`You ${described(changes)}.`);
  }
}
