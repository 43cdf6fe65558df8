// A grid that holds elements only for the rows in or near view, so that its length costs nothing.

class Grid {
  static GAP = 14;
  static NARROWEST = 212;
  static MARGIN = 400; // pixels drawn beyond each edge of the view

  #scroller;
  #surface;
  #heightOf;
  #draw;
  #items = [];
  #tops = [0]; // of each row, and the bottom of the last
  #drawn = new Map();
  #width = 0;
  #columns = 1;

  /** `heightOf(item, width)` is in pixels; `draw(item)` makes an element. */
  constructor(scroller, surface, heightOf, draw) {
    this.#scroller = scroller;
    this.#surface = surface;
    this.#heightOf = heightOf;
    this.#draw = draw;
    scroller.addEventListener("scroll", () => this.#fill(), { passive: true });
    new ResizeObserver(() => this.show(this.#items)).observe(scroller);
  }

  show(items) {
    const { GAP, NARROWEST } = Grid;
    const room = this.#surface.clientWidth + GAP;
    this.#items = items;
    this.#columns = Math.max(1, Math.floor(room / (NARROWEST + GAP)));
    this.#width = Math.floor(room / this.#columns) - GAP;
    this.#tops = [0];
    for (let first = 0; first < items.length; first += this.#columns) {
      const heights = items.slice(first, first + this.#columns).map((item) => this.#heightOf(item, this.#width));
      this.#tops.push(this.#tops.at(-1) + Math.max(...heights) + GAP);
    }
    this.#surface.style.height = `${this.#tops.at(-1)}px`;
    this.#surface.replaceChildren();
    this.#drawn.clear();
    this.#fill();
  }

  /** Scroll just far enough for an item's row to be in view. */
  reveal(index) {
    const row = Math.floor(index / this.#columns);
    const lowest = this.#tops[row + 1] + Grid.GAP - this.#scroller.clientHeight;
    this.#scroller.scrollTop = Math.min(this.#tops[row], Math.max(lowest, this.#scroller.scrollTop));
    this.#fill();
  }

  #rowAt(y) {
    let [low, high] = [0, this.#tops.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.#tops[middle] <= y) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  #fill() {
    const { scrollTop, clientHeight } = this.#scroller;
    const first = this.#rowAt(scrollTop - Grid.MARGIN) * this.#columns;
    const rows = this.#rowAt(scrollTop + clientHeight + Grid.MARGIN) + 1;
    const end = Math.min(this.#items.length, rows * this.#columns);
    for (const [index, element] of this.#drawn) {
      if (index >= first && index < end) continue;
      element.remove();
      this.#drawn.delete(index);
    }
    for (let index = first; index < end; index++) {
      if (!this.#drawn.has(index)) this.#drawn.set(index, this.#place(index));
    }
  }

  #place(index) {
    const row = Math.floor(index / this.#columns);
    const element = this.#draw(this.#items[index]);
    Object.assign(element.style, {
      top: `${this.#tops[row]}px`,
      left: `${(index % this.#columns) * (this.#width + Grid.GAP)}px`,
      width: `${this.#width}px`,
      height: `${this.#tops[row + 1] - this.#tops[row] - Grid.GAP}px`,
    });
    return this.#surface.appendChild(element);
  }
}
