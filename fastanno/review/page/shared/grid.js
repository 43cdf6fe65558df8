// A grid that holds elements only for the rows in or near view, so that its length costs nothing.
// A row's height is estimated until it has been drawn. The window itself scrolls.

import { make } from "./dom.js";

const GAP = 12; // as in the style sheet
const DRAWN_BEYOND = 250; // pixels, at each edge of the window

/** The part of the window that no bar covers. */
export function clearView() {
  const bars = [...document.querySelectorAll(".sticky")].filter((bar) => getComputedStyle(bar).position === "sticky");
  let [top, bottom] = [0, innerHeight];
  for (const bar of bars.filter((one) => one.offsetHeight)) {
    const box = bar.getBoundingClientRect();
    if (bar.classList.contains("below")) bottom = Math.min(bottom, box.top);
    else top = Math.max(top, box.bottom);
  }
  return { top, bottom };
}

export class Grid {
  element = make("div", { className: "grid" });
  columns = 1;
  #options;
  #count = 0;
  #width = 0;
  #heights = new Float64Array(0);
  #tops = new Float64Array(1); // of each row, and the bottom of the last
  #rows = new Map();

  /** `columnsFor(width)`; `draw(index, element)` gives an item's element, which may be the one it has; `drawn(indexes)`. */
  constructor(options) {
    this.#options = options;
    addEventListener("scroll", () => this.#fill(false), { passive: true });
    addEventListener("resize", () => this.#resize());
  }

  show(count) {
    this.#count = count;
    this.#width = this.element.clientWidth;
    this.columns = Math.max(1, this.#options.columnsFor(this.#width));
    this.element.style.setProperty("--columns", this.columns);
    this.element.replaceChildren();
    this.#rows.clear();
    this.#heights = new Float64Array(Math.ceil(count / this.columns)).fill(this.#width / this.columns + 60);
    this.#stack();
    this.#fill(false);
  }

  redraw() {
    if (this.element.clientWidth !== this.#width) this.#resize();
    this.#fill(true);
  }

  elementAt(index) {
    return this.#rows.get(Math.floor(index / this.columns))?.children[index % this.columns];
  }

  /** The first item of the first row that is mostly in view. */
  get firstInView() {
    const y = clearView().top - this.element.getBoundingClientRect().top;
    const row = this.#rowAt(y);
    const isMostlyGone = y - this.#tops[row] > this.#heights[row] / 2 && row + 1 < this.#heights.length;
    return (row + Number(isMostlyGone)) * this.columns;
  }

  /** Scroll an item's row to the top. */
  scrollTo(index) {
    const row = Math.floor(index / this.columns);
    for (let pass = 0; pass < 2; pass++) { // the first one measures the rows about it
      if (row) scrollBy(0, this.element.getBoundingClientRect().top + this.#tops[row] - clearView().top - GAP);
      else scrollTo(0, 0);
      this.#fill(false);
    }
  }

  #resize() {
    if (!this.element.isConnected || this.element.clientWidth === this.#width) return this.#fill(false);
    const first = this.firstInView;
    this.show(this.#count);
    if (first) this.scrollTo(first);
  }

  #stack() {
    this.#tops = new Float64Array(this.#heights.length + 1);
    this.#heights.forEach((height, row) => (this.#tops[row + 1] = this.#tops[row] + height + GAP));
    this.element.style.height = `${this.#tops.at(-1)}px`;
  }

  #rowAt(y) {
    let [low, high] = [0, Math.max(this.#heights.length - 1, 0)];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.#tops[middle] <= y) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  #fill(afresh) {
    if (!this.element.isConnected || !this.#count) return;
    const y = -this.element.getBoundingClientRect().top;
    const [first, last] = [this.#rowAt(y - DRAWN_BEYOND), this.#rowAt(y + innerHeight + DRAWN_BEYOND)];
    for (const [row, element] of this.#rows) {
      if (row >= first && row <= last) continue;
      element.remove();
      this.#rows.delete(row);
    }
    for (let row = first; row <= last; row++) if (afresh || !this.#rows.has(row)) this.#drawRow(row);
    const hasMoved = this.#measure(this.#rowAt(y));
    for (const [row, element] of this.#rows) element.style.top = `${this.#tops[row]}px`;
    if (hasMoved) return this.#fill(false);
    this.#options.drawn(first * this.columns, Math.min((last + 1) * this.columns, this.#count));
  }

  #drawRow(row) {
    if (!this.#rows.has(row)) {
      const next = this.#rows.get(Math.min(...[...this.#rows.keys()].filter((other) => other > row)));
      this.#rows.set(row, this.element.insertBefore(make("div", { className: "row" }), next ?? null));
    }
    const element = this.#rows.get(row);
    for (let at = 0; at < this.columns && row * this.columns + at < this.#count; at++) {
      const old = element.children[at];
      const item = this.#options.draw(row * this.columns + at, old);
      if (!old) element.append(item);
      else if (item !== old) old.replaceWith(item);
    }
  }

  /** Take the drawn rows' real heights, and keep row `anchor` where it is. Returns whether any differed. */
  #measure(anchor) {
    const changed = [...this.#rows].filter(([row, element]) => element.offsetHeight !== this.#heights[row]);
    if (!changed.length) return false;
    const before = this.#tops[anchor];
    for (const [row, element] of changed) this.#heights[row] = element.offsetHeight;
    this.#stack();
    if (this.#tops[anchor] !== before) scrollBy(0, this.#tops[anchor] - before);
    return true;
  }
}
