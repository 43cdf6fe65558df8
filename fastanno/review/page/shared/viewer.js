// The large view of a board's current photo, with its keywords, suggestions and evidence.

import { ACCEPTED, CLEARED, REJECTED, pictureView, suggestionView, tagView } from "./cards.js";
import { button, fileName, fill, iconButton, make, number } from "./dom.js";
import { wordBox } from "./wordbox.js";

export class Viewer {
  #board;
  #host;
  #card = null;
  #drawn = "";
  #stage = make("div", { className: "stage" });
  #position = make("span", { className: "position" });
  #about = make("div", { className: "about" });
  #keywords = make("div", { className: "tags" });
  #rest = make("div");

  constructor(board, host) {
    [this.#board, this.#host] = [board, host];
    this.adder = wordBox("Add a word", host.words, (word) => board.decide(word, ACCEPTED));
    const bar = make(
      "div",
      { className: "viewer-bar" },
      iconButton("previous", "Previous photo", () => board.stepPhoto(-1)),
      iconButton("next", "Next photo", () => board.stepPhoto(1)),
      this.#position,
      iconButton("no", "Close", () => this.element.close()),
    );
    const keywords = make("section", {}, make("h3", {}, "Keywords"), this.#keywords, this.adder);
    const panel = make("div", { className: "panel" }, bar, this.#about, keywords, this.#rest);
    this.element = make("dialog", { className: "viewer", tabIndex: -1, ariaLabel: "Large view" }, this.#stage, panel);
    this.element.onclose = () => {
      this.#card = null;
      this.#stage.replaceChildren();
      board.focus();
      board.reveal();
    };
  }

  get isOpen() {
    return this.element.open;
  }

  open() {
    if (!this.isOpen) this.element.showModal();
    this.element.focus();
    this.draw();
  }

  draw() {
    const { card, word, index } = this.#board.cursor;
    if (!this.isOpen) return;
    if (!card) return this.element.close();
    this.#position.textContent = `${number(index + 1)} of ${number(this.#board.cards.length)}`;
    if (!card.path) return void this.#host.load([card]);
    if (card !== this.#card) this.#showPicture(card);
    const shown = this.#board.shownOn(card);
    const drawn = JSON.stringify([card, shown]);
    if (drawn !== this.#drawn) this.#showWords(card, shown);
    this.#drawn = drawn;
    for (const row of this.#rest.querySelectorAll(".suggestion")) row.ariaCurrent = String(row.dataset.word === word);
  }

  /** The thumbnail at once, and the photo itself over it as soon as that has loaded. */
  #showPicture(card) {
    this.#card = card;
    const frame = pictureView(this.#host.thumbnail(card.id), fileName(card.path));
    const large = make("img", { className: "large", alt: fileName(card.path), src: this.#host.original(card) });
    large.onload = () => {
      fill(frame, large);
      const next = this.#card === card && this.#board.cards[this.#board.cursor.index + 1];
      if (next) make("img", { src: this.#host.original(next) }); // fetched ahead: a HEIC or a RAW takes a while
    };
    large.onclick = (event) => this.#zoom(large, event);
    fill(this.#stage, frame).classList.remove("zoomed");
    const similar = () => (this.element.close(), this.#host.similar(card));
    fill(
      this.#about,
      make("h2", {}, make("bdi", {}, fileName(card.path))),
      make("p", { className: "faint" }, make("bdi", {}, card.path.slice(0, -fileName(card.path).length))),
      card.taken && make("p", { className: "faint" }, card.taken),
      make(
        "div",
        { className: "links" },
        this.#host.similar && button("Find similar", similar),
        make("a", { className: "button", href: this.#host.original(card), target: "_blank", rel: "noreferrer" }, "Open full size"),
      ),
    );
    this.#host.explain(card);
  }

  /** Between fitting the window and one pixel for each of the photo's, about the point clicked. */
  #zoom(image, { offsetX, offsetY }) {
    const [x, y] = [offsetX / image.clientWidth, offsetY / image.clientHeight];
    const stage = this.#stage;
    if (image.naturalWidth <= stage.clientWidth && image.naturalHeight <= stage.clientHeight) return;
    stage.classList.toggle("zoomed");
    stage.scrollTo(x * stage.scrollWidth - stage.clientWidth / 2, y * stage.scrollHeight - stage.clientHeight / 2);
  }

  #showWords(card, shown) {
    const act = (word, verdict) => (this.#board.decide(word, verdict), this.element.focus());
    const others = (words) => words.filter((word) => !shown.some((one) => one.word === word));
    const keyword = (word) => tagView(word, "", iconButton("no", `Remove ${word}`, () => act(word, REJECTED)));
    const rejection = (word) => tagView(word, "struck", iconButton("undo", `Take back rejecting ${word}`, () => act(word, CLEARED)));
    const supporter = ({ id, path }) => Object.assign(pictureView(this.#host.thumbnail(id), fileName(path)), { title: path });
    const suggestion = (one) => {
      const support = card.evidence?.find(({ word }) => word === one.word)?.photos ?? [];
      const photos = make("div", { className: "support", title: "The nearest photos that have this word" }, support.map(supporter));
      return make("div", { className: "evidence" }, suggestionView(card, one, act), support.length > 0 && photos);
    };
    const section = (heading, items, className) =>
      items.length > 0 && make("section", {}, make("h3", {}, heading), make("div", { className }, items));
    fill(this.#keywords, card.keywords.map(keyword));
    fill(
      this.#rest,
      section("Suggested", shown.map(suggestion), "suggested"),
      section("Rejected", others(card.rejected).map(rejection), "tags"),
    );
  }
}
