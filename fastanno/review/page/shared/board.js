// A grid of cards with a cursor: what the mouse and the keyboard do to photos, in every view.

import { ACCEPTED, CLEARED, OPEN, OWN, REJECTED, cardBody, pictureView, stateOf, tickView } from "./cards.js";
import { fileName, iconButton, make, toast } from "./dom.js";
import { Grid, clearView } from "./grid.js";
import { Chosen } from "./selection.js";
import { Viewer } from "./viewer.js";

const NARROWEST_CARD = 236;
const VERDICT_KEYS = { a: ACCEPTED, r: REJECTED, c: CLEARED };

export class Board {
  cards = [];
  #host;
  #grid;
  #index = 0;
  #word = null;
  #onPicture;
  #pictured = new WeakSet();
  #spoken = make("span", { className: "unseen", ariaLive: "polite" });

  /**
   * `host` is the written page or the app. It has `steps`, `words()`, `thumbnail(id)`, `original(card)`,
   * `load(cards)` for cards that have only an id, `explain(card)`, and perhaps `similar(card)`.
   * `shownOn(card)` gives the suggestions to show. `onPicture(card)` replaces opening the large view on a click.
   */
  constructor(host, { shownOn, columnsFor = (width) => Math.floor(width / NARROWEST_CARD), onPicture }) {
    [this.#host, this.shownOn, this.#onPicture] = [host, shownOn, onPicture];
    const drawn = (from, to) => host.load(this.cards.slice(from, to));
    this.#grid = new Grid({ columnsFor, drawn, draw: (index, old) => this.#draw(index, old) });
    this.viewer = new Viewer(this, host);
    this.chosen = new Chosen(this, host);
    const properties = { className: "board", tabIndex: 0, role: "group", ariaLabel: "Photos" };
    this.element = make("div", properties, this.#grid.element, this.chosen.element, this.viewer.element, this.#spoken);
  }

  /** The photo and the word that keys act on. */
  get cursor() {
    const card = this.cards[this.#index];
    const words = this.#wordsOn(card);
    return { card, index: this.#index, word: words.includes(this.#word) ? this.#word : words[0] };
  }

  get place() {
    const top = this.cards[this.#grid.firstInView]?.id;
    return { id: this.cursor.card?.id, word: this.cursor.word, top, isLarge: this.viewer.isOpen };
  }

  /** Show other cards: from the start, or at a `place` that was taken earlier. */
  show(cards, place = {}) {
    const indexOf = (id) => Math.max(id === undefined ? 0 : cards.findIndex((card) => card.id === id), 0);
    const areDrawn = cards === this.cards;
    [this.cards, this.#index, this.#word] = [cards, indexOf(place.id), place.word];
    if (areDrawn) this.#grid.redraw();
    else this.#grid.show(cards.length);
    this.#grid.scrollTo(indexOf(place.top));
    if (!areDrawn) this.chosen.none();
    if (place.isLarge && cards.length) this.viewer.open();
    else if (this.viewer.isOpen) this.viewer.element.close();
  }

  redraw() {
    this.#grid.redraw();
    this.viewer.draw();
  }

  focus() {
    if (!this.viewer.isOpen) this.element.focus({ preventScroll: true });
  }

  /** Scroll just far enough for the cursor's card, and within it its word, to be in view. */
  reveal() {
    if (!this.cards.length) return;
    if (this.viewer.isOpen) return this.#currentRow(this.viewer.element)?.scrollIntoView({ block: "nearest" });
    if (!this.#grid.elementAt(this.#index)) this.#grid.scrollTo(this.#index);
    const card = this.#grid.elementAt(this.#index);
    for (const element of [card, this.#currentRow(card)].filter(Boolean)) {
      const [box, view] = [element.getBoundingClientRect(), clearView()];
      scrollBy(0, Math.min(box.top - view.top - 8, Math.max(box.bottom - view.bottom + 8, 0)));
    }
  }

  /** Decide a word of the current photo, or with no verdict only point at it. */
  decide(word, verdict) {
    this.#word = word;
    if (verdict) this.#host.steps.decide([{ word, verdict, photos: [this.cursor.card.id] }]);
    this.redraw();
  }

  stepPhoto(step) {
    if (this.cards[this.#index + step]) this.#point(this.#index + step, null);
  }

  /** Returns whether the key means something here. */
  onKey(name, { shiftKey }) {
    const { card } = this.cursor;
    const near = this.cards.slice(Math.max(this.#index - 50, 0), this.#index + 50);
    const hasLists = this.viewer.isOpen || near.some((one) => this.#wordsOn(one).length > 1);
    const vertical = (step) => (hasLists ? this.#stepWord(step) : this.stepPhoto(step * this.#grid.columns));
    const judge = () => this.#judge(VERDICT_KEYS[name], shiftKey);
    const view = () => (this.viewer.isOpen ? this.viewer.element.close() : this.viewer.open());
    const tag = () => (this.viewer.open(), this.viewer.adder.input.focus());
    if (name === "escape") return !this.viewer.isOpen && this.chosen.ids.size > 0 && (this.chosen.none() ?? true);
    if (name === "select-all") return !this.#onPicture && (this.chosen.all() ?? true);
    if (name === "t" && this.chosen.ids.size && !this.viewer.isOpen) return this.chosen.box.input.focus() ?? true;
    const action = {
      arrowleft: () => this.stepPhoto(-1),
      arrowright: () => this.stepPhoto(1),
      arrowup: () => vertical(-1),
      arrowdown: () => vertical(1),
      a: judge,
      r: judge,
      c: judge,
      v: view,
      enter: view,
      t: tag,
      x: () => this.#onPicture || this.chosen.toggle(this.#index, shiftKey),
    }[name];
    if (!action || !card) return false;
    this.focus();
    if (this.#isCursorInView()) action();
    else this.#bringCursor(!name.startsWith("arrow"));
    return true;
  }

  /** Whether a card's picture has ever loaded. If not, nobody can have judged it. */
  hasShown(card) {
    return this.#pictured.has(card);
  }

  #wordsOn(card) {
    return card?.path ? this.shownOn(card).map(({ word }) => word) : [];
  }

  #currentRow(within) {
    return within?.querySelector(".suggestion[aria-current=true]");
  }

  #isCursorInView() {
    if (this.viewer.isOpen) return true;
    const [box, view] = [this.#grid.elementAt(this.#index)?.firstChild.getBoundingClientRect(), clearView()];
    return Boolean(box) && Math.min(box.bottom, view.bottom) - Math.max(box.top, view.top) >= box.height / 3;
  }

  /** A key never acts on a photo that is out of sight. It brings the cursor to those in view instead. */
  #bringCursor(explain) {
    this.#point(this.#grid.firstInView, null);
    if (explain) toast("The cursor was out of sight. It is here now; nothing has changed.");
  }

  #point(index, word) {
    [this.#index, this.#word] = [index, word];
    this.redraw();
    this.reveal();
    const { card, word: current } = this.cursor;
    this.#spoken.textContent = card.path ? [fileName(card.path), current].filter(Boolean).join(": ") : "";
  }

  /** Go to the next or the previous suggestion, on whichever photo it is. */
  #stepWord(step) {
    const { word } = this.cursor;
    for (let index = this.#index; this.cards[index]; index += step) {
      const words = this.#wordsOn(this.cards[index]);
      const next = index === this.#index ? words[words.indexOf(word) + step] : words.at(step > 0 ? 0 : -1);
      if (next !== undefined || !this.cards[index].path) return this.#point(index, next);
    }
    this.redraw();
  }

  /** Decide the current word, or the rest of the current photo's, and move on. */
  #judge(verdict, wholePhoto) {
    const { card, word } = this.cursor;
    const words = this.#wordsOn(card);
    const isOpen = (one) => [OPEN, OWN].includes(stateOf(card, one));
    const chosen = wholePhoto ? words.filter((one) => isOpen(one) === (verdict !== CLEARED)) : words.filter((one) => one === word);
    this.#host.steps.decide(chosen.map((one) => ({ word: one, verdict, photos: [card.id] })));
    if (wholePhoto) this.#word = words.at(-1);
    this.#stepWord(1);
  }

  /** An element changes only where its card has, so that no click is lost and no picture flickers. */
  #draw(index, old) {
    const card = this.cards[index];
    const element = old ?? this.#frame(card, index);
    const shown = card.path ? this.shownOn(card) : [];
    const drawn = JSON.stringify([card.path, card.caption, card.keywords, card.accepted, card.rejected, shown]);
    if (card.path && element.drawn !== drawn) {
      const act = (word, verdict) => ((this.#index = index), this.focus(), this.decide(word, verdict));
      element.lastChild.replaceWith(cardBody(card, shown, act));
      element.drawn = drawn;
      element.dataset.state = shown.length ? stateOf(card, shown[0].word) : "";
      element.ariaLabel = fileName(card.path);
    }
    const isCurrent = index === this.#index;
    element.ariaCurrent = String(isCurrent);
    element.classList.toggle("selected", this.chosen.ids.has(card.id));
    element.querySelector(".tick")?.setAttribute("aria-checked", this.chosen.ids.has(card.id));
    const word = isCurrent ? this.cursor.word : null;
    for (const row of element.querySelectorAll(".suggestion")) row.ariaCurrent = String(row.dataset.word === word);
    return element;
  }

  #frame(card, index) {
    const onClick = (action) => (event) => {
      event.stopPropagation();
      [this.#index, this.#word] = [index, null];
      this.focus();
      action(event);
      this.redraw();
    };
    const select = (event) => this.chosen.toggle(index, event.shiftKey);
    const picture = pictureView(this.#host.thumbnail(card.id));
    picture.addEventListener("load", () => this.#pictured.add(card), true);
    picture.onclick = onClick((event) => {
      if (this.#onPicture) return this.#onPicture(card);
      const isSelecting = this.chosen.ids.size || event.shiftKey || event.ctrlKey || event.metaKey;
      return isSelecting ? select(event) : this.viewer.open();
    });
    if (!this.#onPicture) picture.append(tickView("Select", onClick(select)));
    picture.append(iconButton("enlarge", "View large", onClick(() => this.viewer.open()), { tabIndex: -1 }));
    return make("article", { className: "card", onclick: onClick(() => {}) }, picture, make("div", { className: "body" }));
  }
}
